"""A job's run.

- `run` leads it. `seed` queues the starts, and `archives` reads WARC sources.
- `worker` fetches until nothing is left, and `fleet` starts more workers.
- `sender` gives each response to `reader`, which finds its `links` and, by `paging`, its next page.
  `reread` does the same for stored pages when the job has changed.
"""
