"""The counts that the dataset card, the manifest and the summary all draw on."""

from collections import Counter
from dataclasses import dataclass, field

from mannerly.corpus.outcomes import UNCHECKED, Candidate, Exclusion, Reason
from mannerly.parse import urls

UNKNOWN = "unknown"


@dataclass(slots=True)
class Tally:
    documents: int = 0
    characters: int = 0
    first_fetched: str | None = None
    last_fetched: str | None = None
    sources: Counter[str] = field(default_factory=Counter)
    sites: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By host and licence."""
    licenses: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    masked: Counter[str] = field(default_factory=Counter)
    unchecked: Counter[str] = field(default_factory=Counter)
    excluded: Counter[Reason] = field(default_factory=Counter)
    examples: dict[Reason, Exclusion] = field(default_factory=dict)

    @property
    def pages(self) -> int:
        """Kept or excluded."""
        return self.documents + self.excluded.total()

    def keep(self, candidate: Candidate) -> None:
        document = candidate.document
        license_, fetched_at = document["license"] or UNKNOWN, document["fetched_at"]
        self.documents += 1
        self.characters += len(document["text"])
        self.first_fetched = min(self.first_fetched or fetched_at, fetched_at)
        self.last_fetched = max(self.last_fetched or fetched_at, fetched_at)
        self.sources[document["source"]] += 1
        self.sites[urls.host(document["url"]), license_] += 1
        self.licenses[license_] += 1
        self.languages[document["language"] or UNKNOWN] += 1
        self.masked.update(candidate.masked)
        self.unchecked.update(
            signal.removeprefix(UNCHECKED) for signal in document["signals"] if signal.startswith(UNCHECKED)
        )

    def exclude(self, exclusion: Exclusion) -> None:
        self.excluded[exclusion.reason] += 1
        self.examples.setdefault(exclusion.reason, exclusion)
