"""Rows set aside on disk, for formats that must know every column and its type before the first row."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

BATCH_BYTES = 16 * 2**20


class Long:
    """The kind of a whole number that fits 64 bits, but not a float."""


@dataclass(slots=True)
class Shape:
    """The kinds of value that a column has had."""

    kinds: set[type] = field(default_factory=set)
    items: "Shape | None" = None
    """Of the values in its lists."""

    def see(self, value: object) -> None:
        if value is None:
            return
        kind: type = type(value)
        if isinstance(value, list):
            self.items = self.items or Shape()
            for item in value:
                self.items.see(item)
        elif isinstance(value, int) and abs(value) > 2**53:
            kind = Long if abs(value) < 2**63 else object
        self.kinds.add(kind)


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0
        self.columns: dict[str, Shape] = {}

    def see(self, row: dict[str, object]) -> None:
        for name, value in row.items():
            if name not in self.columns:
                self.columns[name] = Shape()
            self.columns[name].see(value)

    def add(self, row: dict[str, object]) -> None:
        self.see(row)
        self._file.write(pickle.dumps(row))
        self._count += 1

    def batches(self) -> Iterator[list[dict[str, Any]]]:
        start = self._file.seek(0)
        batch = []
        for _ in range(self._count):
            batch.append(pickle.load(self._file))
            if (end := self._file.tell()) - start >= BATCH_BYTES:
                yield batch
                batch, start = [], end
        if batch:
            yield batch


@contextmanager
def spooled(
    rows: Iterable[dict[str, object]], sample_rows: Iterable[dict[str, object]], folder: Path
) -> Iterator[Spool]:
    """`sample_rows` give their columns a place and a type even if no row has a value there.

    The file is in the export's `folder`, because the system's own may be held in memory.
    """
    with tempfile.TemporaryFile(dir=folder) as file:
        spool = Spool(file)
        for sample_row in sample_rows:
            spool.see(sample_row)
        for row in rows:
            spool.add(row)
        yield spool
