"""The only code that touches a database.

Each query is written once, in PostgreSQL's dialect, and the SQLite engine rewords it.

- Engines: `database` is what `sqlite` and `postgres` provide. `opening` picks one, applies the `migrations`
  that `formats` counts, and warns of network `file_systems`. `copying` moves a store to PostgreSQL.
- Who runs what: `jobs`, `running`, `runs`, `workers`. `budgets` and `lanes` say where a host's requests wait.
- Tasks: `task_rows` reads them, and only `tasks` changes their state.
- A turn at the gate, in one `unit` of work: `queues` finds what is due and `tickets` admits it. `captures`,
  `bodies` and `policies` keep the responses. `frontier` and `onward` queue what they lead to.
- Bodies outside the database: `packs`.
- Other ways in: `archives` for WARC files, `calls` for a user's own requests.
- Going over it again: `rereads` for a changed job, `revisits` for a changed site.
- At a run's end: `opt_outs`, `chains` and `twins` decide which pages give rows, and `tallies` keeps counts.
- Reading back: `pages`, `listings`, `readers`, `overview`, `losses`, `audit`, `traffic`.
- Deleting: `takedowns`, with `scrub` and `deliveries`; `forgetting`; `retention`.
"""

from mannerly.store.database import Database
from mannerly.store.opening import DEFAULT_STORE, locate, open_store

__all__ = ["DEFAULT_STORE", "Database", "locate", "open_store"]
