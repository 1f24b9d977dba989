"""A row, and how Mannerly's own columns are added to it without replacing a user's."""

from collections.abc import Mapping

from mannerly.export.differences import Change
from mannerly.parse.fields import set_apart

Row = dict[str, object]

LEFT_OUT_OF_PREVIEWS = ("source", "fetched_at", "sha256")


def with_column(row: Row, name: str, value: object) -> Row:
    """`row` with one more column of ours."""
    return {**set_apart(row, (name,)), name: value}


def with_chunk(row: Row, piece: Row) -> Row:
    """The columns of one piece of the text take the place of the whole text."""
    return set_apart({name: value for name, value in row.items() if name != "text"}, tuple(piece)) | piece


def with_file(row: Row, files: Mapping[str, str]) -> Row:
    """The file of the row's own URL, or else of the first download that one of its values names."""
    values = (one for value in row.values() for one in (value if isinstance(value, list) else [value]))
    return with_column(
        row, "file", next((files[v] for v in values if isinstance(v, str) and v in files), None)
    )


def with_change(row: Row, change: Change) -> Row:
    return {"change": None} | with_column(row, "change", change.value)
