"""Make one stored page a document, or say why it is none. Pure, so any process on any machine may do it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from mannerly.corpus import privacy, quality
from mannerly.corpus.contamination import canary
from mannerly.corpus.duplicates import fingerprint
from mannerly.corpus.language import language
from mannerly.corpus.outcomes import (
    UNCHECKED,
    Candidate,
    CorpusRecord,
    Exclusion,
    Outcome,
    Reason,
    document_id,
)
from mannerly.corpus.policy import Policy
from mannerly.corpus.recipe import Recipe
from mannerly.job import Job
from mannerly.model import Purpose
from mannerly.parse import urls
from mannerly.parse.document import Document
from mannerly.parse.document_text import NoText, TextOptions, text_of
from mannerly.parse.maintext import MainText
from mannerly.rules import rights
from mannerly.rules.policy_history import DENIED, Files, signals_then_and_now
from mannerly.rules.site import Site
from mannerly.store.pages import StoredPage
from mannerly.units import iso_time


class Terms(NamedTuple):
    """What the job says of a source."""

    name: str
    license: str | None
    allows: Collection[Purpose] | None
    text: TextOptions = TextOptions()


class RawPage(NamedTuple):
    page: StoredPage
    terms: Terms
    policy: Policy


class _Excluded(Exception):
    """With a reason and its detail."""


class RecordBuilder:
    """Small, because a copy travels to a worker with each batch."""

    def __init__(self, job: Job, recipe: Recipe, now: float) -> None:
        self._job = job.model_copy(update={"source": (), "budget": {}, "egress": (), "store": None})
        self._recipe, self._now = recipe, now

    def __call__(self, batch: Sequence[RawPage]) -> list[Outcome]:
        sites: dict[Files, Site] = {}
        outcomes: list[Outcome] = []
        for raw in batch:
            for files in {raw.policy.then, raw.policy.now} - sites.keys():
                sites[files] = Site.of(urls.origin(raw.page.url), files, self._job)
            try:
                outcomes.append(self._candidate(raw, sites[raw.policy.then], sites[raw.policy.now]))
            except _Excluded as excluded:
                outcomes.append(Exclusion(raw.page.url, *excluded.args))
        return outcomes

    def _candidate(self, raw: RawPage, then: Site, now: Site) -> Candidate:
        stored, kinds = raw.page, self._recipe.mask
        document = Document(stored.url, stored.headers, stored.body)
        signals = self._signals(document, then, now)
        if not document.readable_page and isinstance(none := text_of(document, raw.terms.text), NoText):
            raise _Excluded(Reason.QUALITY, none.why)  # which says more than that it has no licence
        grant = self._grant(document, raw.terms)
        found = self._text(document, raw.terms)
        # A canary often stands where no reader looks, as in a comment or a footer.
        whole = f"{found.text} {document.text}" if document.readable_page else found.text
        if self._recipe.purpose is Purpose.TRAIN and (sign := canary(whole)):
            raise _Excluded(Reason.CONTAMINATION, sign)
        text, masked = privacy.mask(found.text, kinds)
        title, masked_in_title = privacy.mask(stored.title or found.title or "", kinds)
        author, masked_in_author = privacy.mask(found.author or "", kinds)
        record = CorpusRecord(
            id=document_id(stored.url),
            text=text,
            url=stored.url,
            title=title or None,
            author=author or None,
            published=found.published,
            language=language(text),
            source=raw.terms.name,
            fetched_at=iso_time(stored.fetched_at),
            sha256=stored.digest.hex(),
            license=grant.license,
            license_evidence=grant.evidence,
            robots_sha256=raw.policy.robots_sha256,
            signals=[*map(str, signals), *(UNCHECKED + gap for gap in raw.policy.unchecked)],
        )
        rsl_files = rights.rsl_links(stored.url, stored.headers, document.readable_page)
        own = fingerprint(text).hex()
        return Candidate(
            record,
            own,
            fingerprint(found.text).hex() if masked else own,
            dict(masked + masked_in_title + masked_in_author),
            rsl_files,
        )

    def _signals(self, document: Document, then: Site, now: Site) -> list[rights.Signal]:
        signals = signals_then_and_now(document.url, self._job.agent, then, now, document, self._now)
        if denial := next((one.text for one in signals if one.where == DENIED), None):
            raise _Excluded(Reason.OPT_OUT, denial)
        if not (verdict := rights.judge(self._recipe.purpose, signals)).allowed:
            raise _Excluded(Reason.OPT_OUT, str(verdict))
        return signals

    def _grant(self, document: Document, terms: Terms) -> rights.Grant:
        page = document.readable_page
        declared = rights.declared_license(document.url, document.headers, page, document.file_rights)
        grant = rights.grant(
            self._recipe.purpose,
            source_license=terms.license,
            source_allows=terms.allows,
            declared=declared,
            # The search is slow, and any licence outranks what it finds.
            notice=rights.forbids_copying(page) if page and not (terms.license or declared) else None,
            software=rights.software_license(page) if page and not (terms.license or declared) else None,
            accepted=self._recipe.licenses,
            allow_unknown=self._recipe.allow_unknown_license,
        )
        if not grant.allowed:
            raise _Excluded(Reason.LICENSE, grant.evidence)
        return grant

    def _text(self, document: Document, terms: Terms) -> MainText:
        found = text_of(document, terms.text)
        if isinstance(found, NoText):
            raise _Excluded(Reason.QUALITY, found.why)
        text = found.text.replace("\r\n", "\n").strip("\n")
        if not text.strip():
            raise _Excluded(Reason.QUALITY, "no text")
        if self._recipe.quality_filters and (flaw := quality.flaw(text)):
            raise _Excluded(Reason.QUALITY, flaw)
        return replace(found, text=text)
