"""What becomes of a stored page: a document in data/, or a line in excluded.jsonl."""

from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple, TypedDict

from mannerly.parse import urls

UNCHECKED = "unchecked: "
"""Starts an entry of `signals` that says what could not be looked at."""


class CorpusRecord(TypedDict):
    id: str
    text: str
    url: str
    title: str | None
    author: str | None
    published: str | None
    language: str | None
    source: str
    fetched_at: str
    sha256: str
    license: str | None
    license_evidence: str
    robots_sha256: str | None
    signals: list[str]


class Candidate(NamedTuple):
    """A document, unless it copies an earlier one or an RSL file that it names rules it out."""

    document: CorpusRecord
    fingerprint: str
    """In hex."""
    unmasked: str
    """The fingerprint of the text before it was masked, as a takedown keeps one."""
    masked: dict[str, int]
    rsl_files: list[str]


class Reason(StrEnum):
    """In the order in which they are tried."""

    TAKEDOWN = "takedown"
    OPT_OUT = "opt-out"
    LICENSE = "license"
    QUALITY = "quality"
    CONTAMINATION = "contamination"
    DUPLICATE = "duplicate"


class Exclusion(NamedTuple):
    url: str
    reason: Reason
    detail: str


Outcome = Candidate | Exclusion


def document_id(url: str) -> str:
    """Made from the URL alone, so that it outlasts rebuilds, revisits and stores."""
    return sha256(urls.identity(url).encode()).hexdigest()[:32]
