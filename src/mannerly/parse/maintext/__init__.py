"""A page's main text, as Markdown or plain.

What is kept and how it is written are separate decisions. Documentation marks its own content
(`landmarks`); on other pages trafilatura votes (`article`). Either way the text comes from the
page's DOM (`blocks`), so that code, tables and lists come out as they went in (`writer`).
"""

from mannerly.parse.html import Page
from mannerly.parse.maintext import article, landmarks
from mannerly.parse.maintext.blocks import Block, read_blocks
from mannerly.parse.maintext.writer import write

__all__ = ["main_text"]


def main_text(page: Page, *, markdown: bool = True) -> str:
    """The page without its navigation and comments. Empty only if the page shows no text."""
    return write(_main_blocks(page), markdown=markdown)


def _main_blocks(page: Page) -> list[Block]:
    body = page.tree.body
    if body is None:
        return []
    if roots := landmarks.documentation(page.tree):
        clutter = landmarks.clutter(body, landmarks.IN_DOCUMENTATION)
        if blocks := [block for root in roots for block in read_blocks(root, clutter)]:
            return blocks
    clutter = landmarks.clutter(body, landmarks.AROUND_ARTICLES)
    blocks = read_blocks(body, clutter)
    return (
        article.select(blocks, page.tree)
        or [block for root in landmarks.main(body) for block in read_blocks(root, clutter)]
        or blocks
        or read_blocks(body, landmarks.clutter(body, landmarks.UNSEEN))
    )
