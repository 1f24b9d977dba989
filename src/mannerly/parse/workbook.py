"""The rows of an xlsx workbook as text, streamed. A cell that is a link gives its target."""

import re
import warnings
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from mannerly.extras import needs
from mannerly.parse.delimited import Row

LARGEST_UNPACKED = 500 * 10**6
MOST_ROWS = 2**20  # Excel's own limit. openpyxl makes up every empty row before a numbered one.

_LINK_FORMULA = re.compile(r'\s*HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)


def sheets(file: IO[bytes]) -> Iterator[Iterator[Row]]:
    """The numbered rows of each visible sheet. What a damaged workbook raises is up to openpyxl."""
    with needs("xlsx", "Reading an xlsx file"):
        from openpyxl import load_workbook

    with ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
            raise ValueError(f"it unpacks to more than {LARGEST_UNPACKED // 10**6} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are of no interest
            workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                yield _rows(sheet, archive)


def _rows(sheet: Any, archive: ZipFile) -> Iterator[Row]:
    links = _links(archive, sheet._worksheet_path)
    sheet.reset_dimensions()  # some writers state them wrongly
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > MOST_ROWS:
            raise ValueError(f"a sheet has more than {MOST_ROWS:,} rows")
        if not values:
            continue
        texts = ("" if value is None else str(value) for value in values)
        yield number, [links.get((number, column)) or text for column, text in enumerate(texts, 1)]


def _links(archive: ZipFile, sheet: str) -> dict[tuple[int, int], str]:
    """Each linked cell's target. In its streaming mode openpyxl does not read them."""
    from openpyxl.utils.cell import coordinate_to_tuple

    folder, _, name = sheet.rpartition("/")
    targets = {}
    if (relations := f"{folder}/_rels/{name}.rels") in archive.namelist():
        with archive.open(relations) as xml:
            targets = {element.get("Id"): element.get("Target", "") for _, element in iterparse(xml)}
    links = {}
    with archive.open(sheet) as xml:
        for _, element in iterparse(xml):
            tag = element.tag.rpartition("}")[2]
            if tag == "c" and (formula := _LINK_FORMULA.match(element.findtext("{*}f") or "")):
                links[element.get("r", "")] = formula[1]
            elif tag == "hyperlink":
                relation = next((value for key, value in element.items() if key.endswith("}id")), "")
                links[element.get("ref", "").partition(":")[0]] = targets.get(relation, "")
            elif tag == "row":
                element.clear()
    return {coordinate_to_tuple(cell): target for cell, target in links.items() if cell}
