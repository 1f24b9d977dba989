"""More workers, as local processes or on Dask. They share nothing but the store."""
