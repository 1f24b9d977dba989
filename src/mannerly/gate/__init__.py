"""The one gate: it admits a request, sends it, and settles its response. It reads no links.

- A `worker` takes a `turn` at a time, under a `lease`, with the job's `plan` and the run's `settings`.
- In a turn, `settle` stores what has finished, `discovered` queues what that leads to, and `admit` decides
  what may start. `send` sends it. `waits` says what each budget is waiting for.
- A `session` takes a user's own `request` through the gate, with a `session_worker`.
"""
