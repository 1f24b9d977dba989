"""A page's text as a row for each piece, for an index."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256

from mannerly.errors import UsageError
from mannerly.parse.maintext import MainText

SMALLEST = 50
SAMPLE_ROW: dict[str, object] = {"id": "", "chunk": 0, "headings": [""], "anchor": "", "text": ""}


def check_size(size: int) -> None:
    if size < SMALLEST:
        raise UsageError(f"Chunks are counted in characters. Give {SMALLEST} or more, such as 2000.")


def columns(source: str, url: str, found: MainText, size: int) -> Iterator[dict[str, object]]:
    """An id is made from what the piece says, so it outlasts a change elsewhere on the page."""
    seen = Counter[str]()
    for place, chunk in enumerate(found.chunks(size)):
        said = "\0".join([source, url, *chunk.headings, chunk.text])
        seen[said] += 1
        digest = sha256(f"{said}\0{seen[said]}".encode(errors="replace")).hexdigest()[:32]
        yield dict(zip(SAMPLE_ROW, (digest, place, chunk.headings, chunk.anchor, chunk.text), strict=True))
