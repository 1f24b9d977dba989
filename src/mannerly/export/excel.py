"""An Excel workbook, streamed. Text stays text, and what a sheet cannot hold is refused, never cut."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any, BinaryIO

from mannerly.errors import UsageError
from mannerly.export.columns import Row
from mannerly.export.lines import to_json
from mannerly.export.spreadsheet import LONGEST_CELL
from mannerly.extras import needs

with needs("xlsx", "Writing an xlsx file"):
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

MOST_ROWS = 2**20 - 1
"""Below the headings."""
MOST_COLUMNS = 2**14
EXACT_DIGITS = 15

# What XML cannot hold, and what Excel would take for an escape (ECMA-376 part 1, §22.9.2.19).
_NEEDS_ESCAPE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_xlsx(file: BinaryIO, rows: Iterable[Row], columns: Sequence[str]) -> None:
    if len(columns) > MOST_COLUMNS:
        raise _refusal(f"There are {len(columns):,} columns, and a sheet holds {MOST_COLUMNS:,}")
    workbook = Workbook(write_only=True)
    with closing(workbook.create_sheet("rows")) as sheet:
        sheet.freeze_panes = "A2"
        sheet.append([_cell(sheet, name, "A column's name") for name in columns])
        for number, row in enumerate(rows, 1):
            if number > MOST_ROWS:
                raise _refusal(f"There are more than the {MOST_ROWS:,} rows that a sheet holds")
            sheet.append([_cell(sheet, row.get(name), f"`{name}` of {row['url']}") for name in columns])
    workbook.save(file)


def _cell(sheet: Any, value: object, what: str) -> object:
    if (
        value is None
        or isinstance(value, float)
        or (isinstance(value, int) and abs(value) < 10**EXACT_DIGITS)
    ):
        return value
    text = (value if isinstance(value, str) else to_json(value)).encode(errors="replace").decode()
    text = _NEEDS_ESCAPE.sub(lambda odd: f"_x{ord(odd[0]):04X}_", text)
    if len(text.encode("utf-16-le")) > 2 * LONGEST_CELL:
        raise _refusal(f"{what} is longer than the {LONGEST_CELL:,} characters that a cell holds")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # so that it stays text when it is edited
    return cell


def _refusal(cause: str) -> UsageError:
    return UsageError(f"{cause}. No workbook was written; export to .csv, .jsonl or .parquet instead.")
