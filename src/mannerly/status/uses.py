"""What one URL may be used for, as far as the store can tell without a request."""

from dataclasses import dataclass, replace

from mannerly.job import Job, Source
from mannerly.model import Purpose
from mannerly.parse import media, urls
from mannerly.parse.html import Page, TooDeep
from mannerly.parse.media import Kind
from mannerly.rules import rights
from mannerly.rules.site import Site
from mannerly.store import Database, captures, policies
from mannerly.store.captures import Earlier
from mannerly.store.lookup import Known


@dataclass(frozen=True, slots=True)
class Uses:
    purposes: dict[Purpose, rights.Verdict]
    """Whether anybody has said no."""
    grant: rights.Grant | None
    """Whether anybody has said yes, by a corpus's defaults. None without a stored page."""
    unchecked: list[str]


def uses_of(db: Database, job: Job, source: Source, task: Known) -> Uses | None:
    """None if neither the page nor its site's policy has been read. The stricter of then and now holds."""
    history = policies.history(db, task.origin_id)
    stored = captures.earlier(db, task.capture_id) if task.capture_id else None
    if not (history or stored):
        return None
    origin, now = urls.origin(task.url), db.now()
    page, headers = _page(task.url, stored), stored.headers if stored else None

    def site_at(moment: float) -> Site:
        return Site.of(origin, [*{one.url: one for one in history if one.fetched_at <= moment}.values()], job)

    def said_by(site: Site) -> list[rights.Signal]:
        found = rights.signals(
            task.url, agent=job.agent, site=site.policy, headers=headers, page=page, now=now
        )
        denial = site.denial(task.url, job.agent, None, now)
        return [rights.Signal("may not be fetched", denial, frozenset(Purpose)), *found] if denial else found

    site = site_at(now)
    signals = said_by(site)
    earlier = [one for one in said_by(site_at(task.fetched_at or now)) if one not in signals]
    signals += [replace(one, text=f"{one.text} (when the page was fetched)") for one in earlier]
    if source.allows is not None:
        allows = f"allows this source for {', '.join(source.allows) or 'nothing'}"
        signals.append(rights.Signal("the job", allows, frozenset(Purpose) - set(source.allows)))
    unread = [
        path for path in ("/robots.txt", "/.well-known/tdmrep.json") if origin + path not in site.fetched
    ]
    return Uses(
        {purpose: rights.judge(purpose, signals) for purpose in Purpose},
        _grant(source, task.url, stored, page) if stored else None,
        unread if stored else [*unread, "the page itself"],
    )


def _page(url: str, stored: Earlier | None) -> Page | None:
    content_type = stored.headers.get("Content-Type", "") if stored else ""
    if stored is None or media.kind_of(content_type, stored.body) is not Kind.HTML:
        return None
    try:
        return Page(stored.body, url, content_type)
    except TooDeep:
        return None


def _grant(source: Source, url: str, stored: Earlier, page: Page | None) -> rights.Grant:
    return rights.grant(
        Purpose.TRAIN,  # any would do: only `allows` tells them apart, and that is among the signals
        source_license=source.license,
        source_allows=None,
        declared=rights.declared_license(url, stored.headers, page),
        notice=rights.forbids_copying(page) if page else None,
    )
