"""The one gate: it admits a request, sends it, and settles its response. It reads no links.

- A `worker` takes a `turn` at a time, under a `lease`, with the job's `plan` and the run's `settings`.
- In a turn, `settle` stores what has finished, and `discovered` queues what that leads to. `schedule` picks
  what is due, `parts` what rendered pages ask for, and `admit` decides on each.
- `send` sends it, unless `withdraw` finds that its admission has lapsed. Slow work goes to a `side_thread`.
- `oauth` asks for the `tokens` that a source sends. `waits` says what each budget is waiting for.
- A `session` takes a user's own `request` through the gate, with a `session_worker` and a `session_sender`.
"""
