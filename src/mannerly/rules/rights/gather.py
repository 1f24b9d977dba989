"""Every signal that bears on a URL, from the site's policy files, the headers and the document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mannerly.model import Headers, Purpose
from mannerly.parse.html import Page
from mannerly.rules.rights import preferences
from mannerly.rules.rights.directives import directive_signals
from mannerly.rules.rights.rsl import Rsl, embedded_rsl
from mannerly.rules.rights.tdmrep import TdmRep, reservation, reservation_in_file
from mannerly.rules.rights.verdict import Signal
from mannerly.rules.robots import Robots
from mannerly.rules.robots.patterns import target_of

_TRAINING = frozenset({Purpose.TRAIN})


@dataclass(frozen=True, slots=True)
class SitePolicy:
    """The policy files of one origin."""

    robots: Robots
    tdmrep: TdmRep | None = None
    rsl: tuple[Rsl, ...] = ()


def signals(
    url: str,
    *,
    agent: str,
    site: SitePolicy | None,
    headers: Headers | None = None,
    page: Page | None = None,
    file_rights: Sequence[tuple[str, str]] = (),
    now: float,
) -> list[Signal]:
    """With only `site`, this is what can be known before the page is requested."""
    target = target_of(url)
    metas = page.metas if page else ()
    found: list[Signal] = []
    tdm = None
    if site:
        if site.robots.preferences:
            found += preferences.in_robots(site.robots, target)
        if site.robots.training_crawlers:
            found += _barred_crawlers(site.robots, target)
        for rsl in site.rsl:
            found += rsl.signals(target, "RSL file")
        tdm = site.tdmrep.signal(target) if site.tdmrep else None
    if headers:
        found += preferences.in_headers(headers)
    if page:
        for rsl in embedded_rsl(page):
            found += rsl.signals(target, "RSL in the page")
    if headers or metas:
        found += directive_signals(headers, metas, agent, now)
        tdm = reservation(headers, metas) or tdm
    if file_rights:
        tdm = reservation_in_file(file_rights) or tdm
    return [*found, tdm] if tdm else found


def _barred_crawlers(robots: Robots, target: str) -> Iterator[Signal]:
    """A site that bars training crawlers by name objects to the use, not only to those companies."""
    for crawlers, rules in robots.training_crawlers:
        ruling = rules.decide(target)
        if not ruling.allowed:
            yield Signal(f"robots.txt line {ruling.line}", f"{ruling.rule} (for {crawlers})", _TRAINING)
