"""Keep a benchmark's questions out of a corpus: by its canary, or by the words that a page shares with it."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mannerly.corpus.duplicates import is_unspaced, tokens_of
from mannerly.errors import UsageError
from mannerly.parse import charsets
from mannerly.text import quotable

if TYPE_CHECKING:
    from numpy import uint64
    from numpy.typing import NDArray

RUN, SHORTEST_RUN = 13, 8
"""So many words in a row are a match. A shorter item must match whole, unless it is too short to tell."""
LARGEST_FILE = 100 * 10**6

_CANARY = re.compile(
    r"canary.{0,200}?\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE | re.ASCII
)
_CANARY_WORDS = re.compile(r"canary[\s_*`~-]{1,20}(?:guid|string)|training\s{1,20}corpora", re.IGNORECASE)
_MULTIPLIER = 0x9E3779B97F4A7C15


def canary(source: str) -> str | None:
    """Finds a benchmark's request to stay out of training, but not a canary release with a build's GUID."""
    source = " ".join(source.split()) if "canary" in source.lower() else ""
    for found in _CANARY.finditer(source):
        if _CANARY_WORDS.search(source, max(found.start() - 200, 0), found.end()):
            return f"it has a benchmark's canary, {found[0][-36:-28]}…"  # whole, it would mark the corpus too
    return None


class BenchmarkFile(NamedTuple):
    """What the manifest records of one."""

    name: str
    sha256: str
    items: int
    too_short: int


class Benchmarks:
    """The runs of words in some files, as sorted hashes. Only the process that made it can use it."""

    def __init__(self, paths: Sequence[Path]) -> None:
        import numpy as np

        self.files: list[BenchmarkFile] = []
        self._runs: list[tuple[str, dict[int, NDArray[uint64]]]] = []
        for path in paths:
            saved, by_length, counts = _read(path), defaultdict(list), [0, 0]
            for item in _items(path, saved):
                words = _words(item)
                # In a script without spaces, a character counts as half a word.
                scale = 2 if 2 * sum(map(is_unspaced, words)) > len(words) else 1
                counts[is_short := len(words) < SHORTEST_RUN * scale] += 1
                if not is_short:
                    length = min(len(words), RUN * scale)
                    by_length[length].append(_hashes(words, [length])[length])
            if not by_length:
                raise UsageError(
                    f"{path} has no item of {SHORTEST_RUN} words or more, so nothing could match it."
                )
            self.files.append(BenchmarkFile(path.name, sha256(saved).hexdigest(), *counts))
            self._runs.append(
                (path.name, {n: np.sort(np.concatenate(runs)) for n, runs in by_length.items()})
            )

    def overlap(self, text: str) -> str | None:
        """Which file the text shares a run with. It is not quoted, or the corpus's folder would hold it."""
        if not self._runs:
            return None
        hashes = _hashes(_words(text), [length for _, runs in self._runs for length in runs])
        for name, runs in self._runs:
            for length, known in runs.items():
                if (known.take(known.searchsorted(hashes[length]), mode="clip") == hashes[length]).any():
                    return f"it shares {length} words in a row with {quotable(name)}"
        return None


def _words(text: str) -> list[str]:
    """Without Markdown's escapes, and without numbers, or any calendar would match a run of them."""
    return [word for word in tokens_of(text.replace("\\", "").replace("_", " ")) if not word.isdecimal()]


def _hashes(words: list[str], lengths: Sequence[int]) -> dict[int, "NDArray[uint64]"]:
    """For each of the lengths, a hash of every run of so many words."""
    import numpy as np

    single = np.array([hash(word) for word in words], np.int64).view(np.uint64)
    found = {1: single}
    for length in range(2, max(lengths) + 1):
        found[length] = found[length - 1][:-1] * np.uint64(_MULTIPLIER) + single[length - 1 :]
    return found


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            saved = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror}. Give --decontaminate a benchmark's file."
        ) from None
    if len(saved) > LARGEST_FILE:
        raise UsageError(
            f"{path} is over {LARGEST_FILE // 10**6} MB. Give only its test split, or give it in parts."
        )
    return saved


def _items(path: Path, saved: bytes) -> Iterator[str]:
    """Each string of Parquet or JSON, each cell of a table, or each line of anything else."""
    kind = path.suffix.lower()
    try:
        if kind == ".parquet":
            import pyarrow.parquet as pq

            yield from _strings(pq.read_table(path).to_pylist())
            return
        text = charsets.decode(saved, html=False)[0]
        if "\0" in text:
            raise ValueError("it is not text; unpack it, or save it as text")
        if kind == ".json":
            yield from _strings(json.loads(text))
        elif kind in (".jsonl", ".ndjson"):
            yield from _strings([json.loads(line) for line in text.split("\n") if line.strip()])
        elif kind in (".csv", ".tsv"):
            yield from _strings(
                [*csv.reader(StringIO(text, newline=""), "excel" if kind == ".csv" else "excel-tab")]
            )
        else:
            yield from filter(str.strip, text.splitlines())
    except (ValueError, csv.Error, OSError, RecursionError) as error:
        raise UsageError(f"Cannot read {path} for --decontaminate: {error}.") from None


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
