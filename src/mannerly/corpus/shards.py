"""The files of data/: Parquet or JSON Lines, each of a bounded size."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from mannerly import extras
from mannerly.corpus.outcomes import CorpusRecord
from mannerly.export.lines import write_jsonl

SHARD_CHARACTERS = 256_000_000
GROUP_CHARACTERS = 8_000_000
"""What is held in memory, and the size of a Parquet row group."""
OTHER_FIELDS = 500
"""About what a document takes beside its text."""

COLUMNS = tuple(CorpusRecord.__annotations__)
LIST_COLUMNS = ("signals",)

Group = list[CorpusRecord]


def write_shards(folder: Path, extension: str, documents: Iterable[CorpusRecord]) -> dict[Path, int]:
    """Each file, with its number of documents. A corpus without any has one empty file."""
    folder.mkdir()
    groups, counts = _groups(documents), dict[Path, int]()
    upcoming = next(groups, [])

    def fill(path: Path) -> Iterator[Group]:
        nonlocal upcoming
        for _ in range(SHARD_CHARACTERS // GROUP_CHARACTERS):
            if upcoming:
                counts[path] += len(upcoming)
                yield upcoming
                upcoming = next(groups, [])

    while upcoming or not counts:
        path = folder / f"part-{len(counts):05}.{extension}"
        counts[path] = 0
        with path.open("wb") as file:
            _WRITERS[extension](file, fill(path))
    return counts


def _groups(documents: Iterable[CorpusRecord]) -> Iterator[Group]:
    group, size = Group(), 0
    for document in documents:
        group.append(document)
        size += len(document["text"]) + OTHER_FIELDS
        if size >= GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _write_parquet(file: BinaryIO, groups: Iterable[Group]) -> None:
    with extras.needs("corpus", "Writing Parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    text = pa.string()
    schema = pa.schema({name: pa.list_(text) if name in LIST_COLUMNS else text for name in COLUMNS})
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_index=True) as writer:
        for group in groups:
            writer.write_table(pa.Table.from_pylist(group, schema))


def _write_jsonl(file: BinaryIO, groups: Iterable[Group]) -> None:
    for group in groups:
        write_jsonl(file, group)


_WRITERS = {"parquet": _write_parquet, "jsonl": _write_jsonl}
