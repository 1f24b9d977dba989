"""What a dashboard page's address says."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from urllib.parse import urlencode

from mannerly.report.snapshot import RECENT
from mannerly.store.database import storable
from mannerly.units import DAY, HOUR

SPANS = {"10m": ("10 min", RECENT), "1h": ("Hour", HOUR), "1d": ("Day", DAY), "": ("All", math.inf)}
VIEWS = {"": "Overview", "rows": "Rows", "urls": "Dead ends"}


@dataclass(frozen=True, slots=True)
class Query:
    job: str = ""
    span: str = ""
    why: str = ""
    view: str = ""
    state: str = ""
    find: str = ""
    after: str = ""
    """Where a page of a long list begins."""

    @classmethod
    def of(cls, given: Mapping[str, str]) -> "Query":
        query = cls(*(storable(given.get(one.name, "")).strip() for one in fields(cls)))
        return replace(
            query, span=query.span * (query.span in SPANS), view=query.view * (query.view in VIEWS)
        )

    @property
    def skipped(self) -> int:
        return (
            int(self.after) if self.after.isascii() and self.after.isdigit() and len(self.after) < 19 else 0
        )

    def link(self, path: str = "/", **changes: str) -> str:
        given = urlencode({name: value for name, value in asdict(replace(self, **changes)).items() if value})
        return f"{path}?{given}" if given else path
