"""What is kept of a page: what the user selects, a manual whole, or what the model picks."""

from itertools import accumulate
from typing import TYPE_CHECKING

from mannerly import extras
from mannerly.parse.html import Page
from mannerly.parse.maintext import generators, manual
from mannerly.parse.maintext.blocks import Block, Layout, length
from mannerly.parse.maintext.declared import Declared
from mannerly.parse.maintext.dom import outermost
from mannerly.parse.maintext.reader import read
from mannerly.parse.maintext.streamed import stream

if TYPE_CHECKING:
    from mannerly.parse.maintext.model import Model

TINY = 300
"""A page with fewer characters has nothing to choose between."""


def main_blocks(
    page: Page,
    declared: Declared,
    *,
    select: str | None = None,
    drop: str | None = None,
    images: bool = False,
    model: "Model | None" = None,
) -> list[Block]:
    """`model` is for measuring one that is not the shipped one."""
    dropped = {node.mem_id for node in page.tree.css(drop)} if drop else set()
    if select:
        roots = outermost(page.tree.css(select))
        layout = read(roots, dropped=dropped, images=images, navigation=True)
        return _with_pictures(layout, layout.blocks)
    layout = shown(page, dropped, images)
    blocks = _chosen(page, declared, layout, model)
    if length(blocks) < TINY and not drop and (given := _declared_body(declared)):
        return given
    return _with_pictures(layout, blocks)


def shown(page: Page, dropped: set[int], images: bool = False) -> Layout:
    """The blocks to choose from."""
    if (body := page.tree.body) is None:
        return read([])
    late = stream(body)

    def attempt(**more: bool) -> Layout:
        return read([body], dropped=dropped | late.fallbacks, late=late.parts, images=images, **more)

    layout = attempt()
    # A page may be hidden until a script shows it, or lie in a <nav> that was never closed.
    for more in ({"hidden": True}, {"hidden": True, "navigation": True}):
        if _is_tiny(layout):
            wider = attempt(**more)
            if not layout.blocks or _prose(wider) > _prose(layout) + 3 * TINY:
                layout = wider
    return layout


def _is_tiny(layout: Layout) -> bool:
    return all(size < TINY for size in accumulate(len(block.text) for block in layout.blocks))


def _prose(layout: Layout) -> int:
    return sum(len(block.text) - block.linked for block in layout.blocks)


def _chosen(page: Page, declared: Declared, layout: Layout, model: "Model | None") -> list[Block]:
    if boxes := generators.content(page, layout):
        return manual.whole(layout, boxes) or layout.within(boxes[-1])
    main = manual.marked_main(layout) or layout.boxes[0]
    if _is_tiny(layout):
        return layout.within(main)
    if generators.is_named(page):
        return manual.whole(layout, [main]) or layout.within(main)
    with extras.needs("text", "Finding a page's main text"):
        from mannerly.parse.maintext import article
    return article.select(layout, declared, model)


def _declared_body(declared: Declared) -> list[Block]:
    """An article that the page leaves to a script to show, but gives in its JSON-LD."""
    bodies = (item.get("articleBody") for item in declared.items)
    text = next((body for body in bodies if isinstance(body, str) and len(body) > 2 * TINY), "")
    markup = text if "</" in text else "<p>".join(text.replace("<", "&lt;").splitlines())
    body = Page(markup.encode(errors="replace"), declared.url, "text/html; charset=utf-8").tree.body
    return read([body]).blocks if body else []


def _with_pictures(layout: Layout, blocks: list[Block]) -> list[Block]:
    """A picture belongs if a block beside it is kept, and so is most of the box that it stands in."""
    if not layout.pictures:
        return blocks
    kept = set(blocks)
    before = [0, *accumulate(block in kept for block in layout.blocks)]
    placed = [((n, 1), block) for n, block in enumerate(layout.blocks) if block in kept]
    for place, picture in layout.pictures:
        box = picture.box
        while box.start == box.end and box.parent:
            box = box.parent
        is_beside = not kept.isdisjoint(layout.blocks[max(place - 1, 0) : place + 1]) or not layout.blocks
        if is_beside and 2 * (before[box.end] - before[box.start]) >= box.end - box.start:
            placed.append(((place, 0), picture))
    return [block for _, block in sorted(placed, key=lambda pair: pair[0])]
