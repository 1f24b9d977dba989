"""`mannerly serve`."""

import time
from typing import Annotated

from mannerly.cli import terminal
from mannerly.cli.options import Store, option, store_to_name, stored_job
from mannerly.errors import UsageError


def serve(
    port: Annotated[int, option("N", "The port on 127.0.0.1; 0 for any free one. Default: 8765.")] = 8765,
    store: Store = None,
    job: Annotated[str | None, option("NAME", "Show only this job. Default: every job.")] = None,
) -> None:
    """Show a live dashboard, and serve Prometheus metrics.

    It sends nothing to any site. The metrics are at /metrics.

    \b
    Examples:
      mannerly serve
      mannerly serve --store postgresql://db/crawl --port 9000
    """
    from mannerly.dashboard.server import serving
    from mannerly.dashboard.views import Views

    if not 0 <= port <= 65535:
        raise UsageError("--port must be from 0 to 65535.")
    with stored_job(store, job) as (db, _), serving(Views(db, job, store_to_name(store)), port) as url:
        terminal.say(url, "bold", data=True)
        terminal.say(f"That is the dashboard of {db.label}; metrics are at /metrics. Ctrl-C closes it.")
        while True:
            time.sleep(1)
