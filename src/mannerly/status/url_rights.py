"""What one stored URL may be used for, and what went unchecked."""

from collections.abc import Iterator
from dataclasses import dataclass

from mannerly.job import Job, Source
from mannerly.model import Purpose
from mannerly.parse import urls
from mannerly.parse.document import Document
from mannerly.rules import policy_history, rights
from mannerly.rules.rights import RightsVerdict
from mannerly.rules.site import Site
from mannerly.store import Database, bodies, captures, opt_outs, policies
from mannerly.store.overview import Known


@dataclass(frozen=True, slots=True)
class UrlRights:
    purposes: dict[Purpose, rights.RightsVerdict]
    """Whether anybody has said no."""
    grant: rights.Grant | None
    """Whether anybody has said yes, by a corpus's defaults. None without a stored page."""
    unchecked: list[str]

    def caveats(self) -> Iterator[tuple[str, str]]:
        """The licence and the unread files, since the lack of an opt-out grants nothing."""
        if grant := self.grant:
            yield "licence", f"{grant.license if grant.allowed else 'none to rely on'}: {grant.evidence}"
        if self.unchecked:
            yield "not read", ", ".join(self.unchecked)


def verdict_in_words(verdict: RightsVerdict) -> str:
    return f"{'' if verdict.allowed else 'ruled out; '}{verdict}"


def rights_of(db: Database, job: Job, source: Source, task: Known) -> UrlRights | None:
    """None if neither the page nor its site's policy has been read. The stricter of then and now holds."""
    history = policies.history(db, task.origin_id)
    stored = captures.stored(db, task.capture_id) if task.capture_id else None
    if not (history or stored):
        return None
    origin, now = urls.origin(task.url), db.now()
    body = bodies.load(db, stored.digest) if stored else None
    document = Document(task.url, stored.headers, body) if stored and body is not None else None
    robots_id = policies.robots_id_of(db, task.capture_id)
    then = Site.of(origin, policy_history.at_fetch(history, task.fetched_at or now, robots_id), job)
    site = Site.of(origin, policy_history.newest(history), job)
    signals = policy_history.signals_then_and_now(task.url, job.agent, then, site, document, now)
    signals += opt_outs.feed_terms(db, "id", task.id).values()
    if source.allows is not None:
        allows = f"allows this source for {', '.join(source.allows) or 'nothing'}"
        signals.append(rights.Signal("the job", allows, frozenset(Purpose) - set(source.allows)))
    unread = [
        path for path in ("/robots.txt", "/.well-known/tdmrep.json") if origin + path not in site.fetched
    ]
    unread += site.unread_rsl
    linked = rights.rsl_links(task.url, document.headers, document.readable_page) if document else []
    unread += [url for url in linked if url not in site.fetched]
    return UrlRights(
        {purpose: rights.judge(purpose, signals) for purpose in Purpose},
        _grant(source, document) if document else None,
        unread if stored else [*unread, "the page itself"],
    )


def _grant(source: Source, document: Document) -> rights.Grant:
    page = document.readable_page
    return rights.grant(
        Purpose.TRAIN,  # any would do: only `allows` tells them apart, and that is among the signals
        source_license=source.license,
        source_allows=None,
        declared=rights.declared_license(document.url, document.headers, page, document.file_rights),
        notice=rights.forbids_copying(page) if page else None,
        software=rights.software_license(page) if page else None,
    )
