"""The only code that touches a database.

Each query is written once, in PostgreSQL's dialect, and the SQLite engine rewords it.

- Engines: `database` is what `sqlite` and `postgres` provide; `opening` picks one and applies `migrations`.
- Who runs what: `jobs`, `workers`; `budgets`, `addresses` and `lanes` say where a host's requests wait.
- A turn at the gate, under one `ledger`: `queues` finds what is due and `tickets` admits it; `captures`,
  `bodies` and `policies` keep the responses; `frontier` and `onward` queue what they lead to.
- Bodies outside the database: `packs`.
- Other ways in: `archives` for WARC files, `calls` for a user's own requests.
- Going over it again: `changes` and `rereads` for a changed job, `revisits` for a changed site.
- Reading back: `pages`, `holdings`, `overview`, `lookup`, `audit`, `traffic`; and `copying`, to PostgreSQL.
- Taking away: `takedowns`, with `erasure`, `scrub` and `deliveries`; `forgetting`.
"""

from mannerly.store.database import Database
from mannerly.store.opening import DEFAULT_STORE, locate, open_store

__all__ = ["DEFAULT_STORE", "Database", "locate", "open_store"]
