"""A job's run.

- `run` leads it, until a `stop`. `seed` queues the starts, `archives` reads WARC sources, and `packing` moves
  bodies out of the database.
- `worker` fetches until nothing is left, with OAuth tokens from `grants`. `rendering` is the worker with a
  browser, and `fleet` starts more workers.
- `sender` gives each response to `reader`, which finds its `links`, skipping those `seen`, and by `paging`
  its next page. `emptiness` judges a rendered page, and `content` tells a revisit what has changed.
- `reread` reads stored pages again: when the job has changed, and for a user's `callback`.
"""
