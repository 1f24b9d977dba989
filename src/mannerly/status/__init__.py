"""How a `job`, one `url` or a run's `summary` stands, for people to read."""
