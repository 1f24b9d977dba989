"""A PDF file's text and metadata. They are read in a process that can be killed, and that may crash."""

import json
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec

from mannerly.errors import MissingExtra
from mannerly.extras import needs

MOST_PAGES = 5000
MOST_CHARACTERS = 20_000_000
MOST_SECONDS = 120
MOST_MEMORY = 2 * 2**30


class Unreadable(ValueError):
    """Its message says why, as a clause about "it"."""


@dataclass(frozen=True, slots=True)
class Pdf:
    pages: list[str]
    scans: int
    """How many of them are a picture, with next to no text."""
    title: str | None
    author: str | None
    created: str | None
    """The day as YYYY-MM-DD."""
    rights: list[tuple[str, str]]
    """What its XMP metadata says of its use, under the names that meta tags have for it."""


def read_pdf(body: bytes) -> Pdf:
    """Raises `Unreadable`."""
    _require_libraries()
    command = [sys.executable, "-P", "-m", "mannerly.parse.pdf.child"]  # -P: nothing from the current folder
    try:
        ran = subprocess.run(command, input=body, capture_output=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(f"reading it took more than {MOST_SECONDS} s") from None
    if ran.returncode:
        raise Unreadable("the PDF reader crashed on it, or ran out of memory")
    found = json.loads(ran.stdout)
    if isinstance(found, str):
        raise Unreadable(found)
    return Pdf(**found | {"rights": [(name, value) for name, value in found["rights"]]})


def plain_rights(body: bytes) -> list[tuple[str, str]]:
    """What can be seen of `Pdf.rights` with no process: XMP is meant to be stored uncompressed."""
    if b"%PDF-" not in body[:64] or (at := body.rfind(b"www.w3.org/ns/tdmrep")) < 0:
        return []
    from mannerly.parse.pdf import xmp

    start, end = body.rfind(b"<rdf:RDF", 0, at), body.find(b"endstream", at)
    return xmp.rights(body[start:end]) if start >= 0 else []


def _require_libraries() -> None:
    """Their lack costs the PDF files, and not the pages beside them."""
    try:
        with needs("pdf", "reading it"):
            for library in ("pypdfium2", "pypdf"):
                if not find_spec(library):
                    raise ModuleNotFoundError(name=library)
    except MissingExtra as error:
        raise Unreadable(str(error)) from None
