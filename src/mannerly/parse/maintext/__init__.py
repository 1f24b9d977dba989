"""A page's main text, as Markdown or plain.

The page is read into blocks (`reader`). Which of them are kept (`selection`) and how they are written
(`writer`) are separate decisions, so code, tables and lists come out as they went in.
"""

from dataclasses import dataclass, field

from mannerly.parse.html import Page
from mannerly.parse.maintext import chunks, writer
from mannerly.parse.maintext.chunks import Chunk

__all__ = ["Chunk", "MainText", "extract"]


@dataclass(frozen=True, slots=True)
class MainText:
    """What a document says. For one that is not HTML, make it from the text and whatever else is known."""

    text: str
    title: str | None = None
    author: str | None = None
    """Several are joined with semicolons."""
    published: str | None = None
    """The day as YYYY-MM-DD."""
    passages: list[writer.Passage] = field(default_factory=list, repr=False, compare=False)

    def chunks(self, size: int) -> list[Chunk]:
        """The text in pieces of at most `size` characters."""
        return list(chunks.chunks(self.passages or chunks.paragraphs(self.text), size))


def extract(
    page: Page,
    *,
    markdown: bool = True,
    links: bool = False,
    select: str | None = None,
    drop: str | None = None,
) -> MainText:
    """The page without its navigation and comments.

    `links` keeps links and images in Markdown. `select` and `drop` are CSS selectors: of the elements that
    are the text, and of those that never are.
    """
    from mannerly.parse.maintext.byline import byline  # slow to import, and most commands take no text
    from mannerly.parse.maintext.declared import Declared
    from mannerly.parse.maintext.selection import main_blocks

    declared = Declared.by(page)
    blocks = main_blocks(page, declared, select=select, drop=drop, images=links and markdown)
    passages = list(writer.passages(blocks, markdown=markdown, resolve=page.resolve if links else None))
    return MainText(writer.joined(passages), page.title, *byline(page, declared), passages)
