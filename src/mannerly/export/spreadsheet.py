"""CSV that a spreadsheet opens properly, and in which it runs nothing."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from mannerly.export.columns import Row
from mannerly.export.lines import to_json

LONGEST_CELL = 32_767
"""In UTF-16 units. Excel cannot hold more."""

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_SIGNED_NUMBER = re.compile(r"[-+][.,]?[0-9]++(?:[.,][0-9]++)*+(?:[eE][-+]?[0-9]++)?")

log = logging.getLogger(__name__)


def write_csv(file: BinaryIO, rows: Iterable[Row], columns: Sequence[str]) -> None:
    """With the byte order mark by which Excel knows UTF-8."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    too_long = 0
    try:
        writer = csv.writer(text)
        writer.writerow(map(_cell, columns))
        for row in rows:
            cells = [_cell(row.get(name)) for name in columns]
            too_long += any(map(_is_too_long, cells))
            writer.writerow(cells)
    finally:
        text.detach()
    if too_long:
        log.warning(
            f"In {too_long:,} of the rows, a cell is longer than the {LONGEST_CELL:,} characters that Excel "
            "can hold. The file is whole, but for long text, .jsonl and .parquet are the better formats."
        )


def _is_too_long(cell: object) -> bool:
    return isinstance(cell, str) and len(cell.encode("utf-16-le", "replace")) > 2 * LONGEST_CELL


def _cell(value: object) -> object:
    if isinstance(value, list | dict | bool):
        return to_json(value)
    if (
        isinstance(value, str)
        and not _SIGNED_NUMBER.fullmatch(value)
        and (value.startswith(("\t", "\r")) or value.lstrip().startswith(_FORMULA_STARTS))
    ):
        return f"'{value}"
    return value
