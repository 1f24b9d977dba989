"""Read a response as one page of a listing: `html` for pages, `api` for JSON, `pager` for the rest."""
