"""manifest.json: how a corpus was made, its counts, and a checksum for each of its files."""

import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from hashlib import file_digest
from pathlib import Path

from mannerly.corpus.contamination import BenchmarkFile
from mannerly.corpus.outcomes import UNCHECKED, Candidate, Exclusion, Reason
from mannerly.corpus.recipe import FORMATS, Recipe
from mannerly.parse import urls
from mannerly.version import __version__

UNKNOWN = "unknown"

MANIFEST, CARD, EXCLUDED, DATA = "manifest.json", "README.md", "excluded.jsonl", "data"
GENERATOR = "mannerly"

_SHARD = re.compile(rf"{DATA}/part-\d{{5,}}\.(?:{'|'.join(FORMATS)})")
_OPENING = re.compile(rb'\{\s*"generator":\s*"%b"' % GENERATOR.encode())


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


def write_manifest(
    folder: Path,
    job: str,
    recipe: Recipe,
    benchmarks: list[BenchmarkFile],
    built_at: str,
    tally: Tally,
    shards: dict[Path, int],
) -> None:
    files = [_entry(folder, path) | {"documents": count} for path, count in shards.items()]
    manifest = {
        "generator": GENERATOR,
        "version": __version__,
        "built_at": built_at,
        "job": job,
        **asdict(recipe),
        "decontaminate": [file._asdict() for file in benchmarks],
        "documents": tally.documents,
        "excluded": {reason: tally.excluded[reason] for reason in Reason},
        "unchecked": dict(tally.unchecked),
        "files": files + [_entry(folder, folder / name) for name in (EXCLUDED, CARD)],
    }
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")


def is_manifest(start: bytes) -> bool:
    return bool(_OPENING.match(start))


def is_part_of_corpus(path: str) -> bool:
    return path in (MANIFEST, CARD, EXCLUDED) or bool(_SHARD.fullmatch(path))


def _entry(folder: Path, path: Path) -> dict[str, object]:
    with path.open("rb") as file:
        digest = file_digest(file, "sha256").hexdigest()
    return {"path": path.relative_to(folder).as_posix(), "bytes": path.stat().st_size, "sha256": digest}
