"""Judge a chaos run. Manners are judged from the sites' log, never from what Mannerly says of itself."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from fleet.chaos.web import RETRY_AFTER

from support.stalls import earliest


@dataclass
class Evidence:
    hits: list
    kinds: dict
    """For each budget."""
    urls: set
    """Every page that there is."""
    rows: list
    audit: list
    packed: list
    """The titles in the files of bodies."""
    erased: set = field(default_factory=set)
    outages: list = field(default_factory=list)
    """From when until when the database was down."""
    mishaps: list = field(default_factory=list)
    """What went wrong in plain sight: a deadlock, a stall, a worker that gave up."""

    def by_budget(self):
        found = defaultdict(list)
        for hit in sorted(self.hits, key=lambda hit: hit.at):
            found[hit.budget].append(hit)
        return [(self.kinds[budget], hits) for budget, hits in found.items()]

    def unheard(self):
        """The 429s that were on their way when a worker or an exit died. No client could obey those."""
        heard = {line["url"] for line in self.audit if line["status"] == 429}
        return [hit for hit in self.hits if hit.status == 429 and hit.url not in heard]


def violations(evidence, slack):
    """`slack` is the seconds by which a busy machine may delay a request in a proxy."""
    found = [*evidence.mishaps, *_of_rows(evidence), *_of_audit(evidence)]
    found += [f"robots.txt: {hit.url} was asked for" for hit in evidence.hits if "/private" in hit.url]
    unheard = {hit.url for hit in evidence.unheard()}
    for kind, hits in evidence.by_budget():
        found += [*_of_gaps(kind, hits, slack), *_of_quota(kind, hits, slack), *_of_waits(hits, unheard)]
        found += _of_outages(kind, hits, evidence.outages)
    return found


def _of_rows(evidence):
    counts = Counter(row["url"] for row in evidence.rows)
    yield from (f"lost: {url}" for url in sorted(evidence.urls - evidence.erased - set(counts)))
    yield from (f"not in a pack: {url}" for url in sorted(set(counts) - set(evidence.packed)))
    yield from (f"not erased: {url}" for url in evidence.erased & {*counts, *evidence.packed})
    yield from (f"doubled: {url}" for url, count in counts.items() if count > 1)
    yield from (f"wrong body: {row['url']}" for row in evidence.rows if row["title"] != row["url"])


def _of_audit(evidence):
    hidden = Counter(hit.url for hit in evidence.hits) - Counter(line["url"] for line in evidence.audit)
    yield from (f"not in the audit log: {url}" for url in hidden)


def _of_outages(kind, hits, outages):
    """Only what was admitted before may still arrive, which is no more than a budget may have in flight."""
    for down, up in outages:
        if len(late := [hit.url for hit in hits if down < hit.at < up]) > kind.in_flight:
            yield f"outage: {', '.join(late)} came while the database was away"


def _of_gaps(kind, hits, slack):
    for earlier, later in pairwise(hits):
        if (gap := later.at - earliest(earlier.at)) < kind.gap - slack:
            yield f"gap: {later.url} came {gap:.3f} s after {earlier.url}, not {kind.gap}"


def _of_quota(kind, hits, slack):
    if kind.quota:
        count, window = kind.quota
        pages = [hit for hit in hits if not hit.url.endswith("/robots.txt")]
        for first, last in zip(pages, pages[count:], strict=False):
            if (span := last.at - earliest(first.at)) < window - slack:
                yield f"quota: {last.url} made {count + 1} in {span:.3f} s"


def _of_waits(hits, unheard):
    for told, later in pairwise(hits):
        if told.status == 429 and told.url not in unheard and later.at < told.answered_at + RETRY_AFTER:
            yield f"Retry-After: {later.url} came {later.at - told.answered_at:.3f} s after a 429"
