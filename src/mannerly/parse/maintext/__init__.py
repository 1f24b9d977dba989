"""A page's main text, as Markdown or plain.

What is kept and how it is written are separate decisions. Documentation marks its own content
(`landmarks`); on other pages trafilatura votes (`article`). Either way the text comes from the
page's DOM (`blocks`), so that code, tables and lists come out as they went in (`writer`).
"""

from dataclasses import dataclass

from mannerly.parse.html import Page
from mannerly.parse.maintext import article, landmarks
from mannerly.parse.maintext.blocks import Block, read_blocks
from mannerly.parse.maintext.byline import byline
from mannerly.parse.maintext.dom import outermost
from mannerly.parse.maintext.writer import write

__all__ = ["MainText", "extract", "main_text"]


@dataclass(frozen=True, slots=True)
class MainText:
    """What a document says. For one that is not HTML, make it from the text and whatever else is known."""

    text: str
    title: str | None = None
    author: str | None = None
    """Several are joined with semicolons."""
    published: str | None = None
    """The day as YYYY-MM-DD."""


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
    blocks = _main_blocks(page, select, drop)
    text = write(blocks, markdown=markdown, resolve=page.resolve if links else None)
    return MainText(text, page.title, *byline(page))


def main_text(page: Page, *, markdown: bool = True) -> str:
    return extract(page, markdown=markdown).text


def _main_blocks(page: Page, select: str | None, drop: str | None) -> list[Block]:
    body = page.tree.body
    if body is None:
        return []
    dropped = {node.mem_id for node in body.css(drop)} if drop else set()
    if select:
        clutter = landmarks.clutter(body, landmarks.UNSEEN) | dropped
        return [block for root in outermost(page.tree.css(select)) for block in read_blocks(root, clutter)]
    if roots := landmarks.documentation(page.tree):
        clutter = landmarks.clutter(body, landmarks.IN_DOCUMENTATION) | dropped
        if blocks := [block for root in roots for block in read_blocks(root, clutter)]:
            return blocks
    clutter = landmarks.clutter(body, landmarks.AROUND_ARTICLES) | dropped
    blocks = read_blocks(body, clutter)
    return (
        article.select(blocks, page.tree)
        or [block for root in landmarks.main(body) for block in read_blocks(root, clutter)]
        or blocks
        or read_blocks(body, landmarks.clutter(body, landmarks.UNSEEN) | dropped)
    )
