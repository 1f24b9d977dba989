"""Pure work on many cores: `workers` opens a pool, and `ordered` runs batches on it."""
