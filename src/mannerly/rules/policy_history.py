"""A site's policy when a page was fetched, and now. The stricter of the two holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mannerly.parse.document import Document
from mannerly.rules import rights
from mannerly.rules.rights.verdict import EVERY_PURPOSE, Signal
from mannerly.rules.site import PolicyFile, Site

Files = tuple[PolicyFile, ...]

DENIED = "may not be fetched"
"""The `where` of a signal that stands for a denial."""
THEN = " (when the page was fetched)"


def newest(history: Iterable[PolicyFile]) -> Files:
    """The last version of each file."""
    return tuple({file.url: file for file in history}.values())


def at_fetch(history: Sequence[PolicyFile], fetched_at: float, robots_id: int | None) -> Files:
    """`history` is oldest first. The robots.txt that admitted the request outranks a later one."""
    earlier = [file for file in history if file.fetched_at <= fetched_at]
    return newest([*earlier, *(file for file in history if file.id == robots_id)])


def signals_then_and_now(
    url: str, agent: str, then: Site, today: Site, document: Document | None, now: float
) -> list[Signal]:
    """What is said of a page today, and then what was said only when it was fetched."""
    headers, page = (document.headers, document.readable_page) if document else (None, None)
    file_rights = document.file_rights if document else ()

    def said_by(site: Site) -> list[Signal]:
        found = rights.signals(
            url, agent=agent, site=site.policy, headers=headers, page=page, file_rights=file_rights, now=now
        )
        denial = site.denial(url, agent, None, now)
        return [Signal(DENIED, denial, EVERY_PURPOSE), *found] if denial else found

    signals = said_by(today)
    earlier = [] if then is today else said_by(then)
    return signals + [replace(one, text=one.text + THEN) for one in earlier if one not in signals]
