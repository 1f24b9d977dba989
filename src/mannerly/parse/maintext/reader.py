"""One walk of a DOM, which turns it into blocks. It does not recurse, and leaves the DOM as it is."""

import re
from collections.abc import Container, Iterable, Mapping

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext import code, formulas, icons, looks, markers, tables, visibility
from mannerly.parse.maintext.blocks import (
    BREAK,
    CODE,
    IMAGE,
    MATH,
    QUOTE,
    Block,
    Box,
    Layout,
    Listing,
    Look,
    Nest,
    Paragraph,
    Picture,
    Run,
)
from mannerly.parse.maintext.dom import BLOCK_TAGS, HEADINGS, Attributes

MAX_NESTING = 12
"""Lists and quotes that lie deeper keep their text, and are indented no further."""

_PLAIN = Look()
# Most elements have none of these, and are spared the questions that they raise.
_NOTABLE_TAGS = code.TAGS | formulas.TAGS | {"br", "button", "dialog", "footer", "input", "nav", "sup"}
_NOTABLE_ATTRIBUTES = frozenset({"hidden", "role", "style"})
_NOTABLE_CLASSES = code.CLASSES | looks.CLASSES | visibility.NEVER_TEXT
_PASSED_OVER = visibility.UNSEEN - formulas.TAGS - {"input"}
_CELLS = ("td", "th")
_SEAM = re.compile(r"[a-z.:!?)%][A-Z$€£]|[a-z]\d|\d[\w$€£]")
_TEXT_STYLE = re.compile(r"(?:[csT]\d+(?: |$))+")
"""The classes with which word processors cut a sentence into spans, even within a number."""
_WRITING = re.compile(r"[^\s\u200b\ufeff\xad\x00-\x1f\x7f]")


def read(
    roots: Iterable[LexborNode],
    *,
    dropped: Container[int] = (),
    late: Mapping[int, LexborNode] = {},
    images: bool = False,
    navigation: bool = False,
    hidden: bool = False,
) -> Layout:
    """The blocks under `roots`, without the elements whose `mem_id` is in `dropped`.

    `late` has the elements to be read in place of others, by the `mem_id` of those.
    The other arguments ask for what is otherwise passed over. A root is read whatever it is.
    """
    return _Reader(dropped, dict(late), images, navigation, hidden).read(roots)


class _Reader:
    def __init__(
        self,
        dropped: Container[int],
        late: dict[int, LexborNode],
        images: bool,
        navigation: bool,
        hidden: bool,
    ) -> None:
        self._dropped, self._late = dropped, late
        self._images, self._navigation, self._hidden = images, navigation, hidden
        self._box = Box("")
        self._layout = Layout(boxes=[self._box])
        self._look = _PLAIN
        self._runs: list[Run] = []
        self._anchor = ""
        self._tables: list[tables.Draft] = []

    def read(self, roots: Iterable[LexborNode]) -> Layout:
        for root in roots:
            self._walk(root)
            self._end_paragraph()
        self._box.end = len(self._layout.blocks)
        return self._layout

    def _walk(self, root: LexborNode) -> None:
        runs, dropped, late = self._runs, self._dropped, self._late
        entered: list[tuple[LexborNode, Box, Look]] = []
        node: LexborNode | None = root
        while node is not None or entered:
            if node is None:
                node, box, self._look = entered.pop()
                if self._box is not box:
                    self._close(node)
            elif dropped and node.mem_id in dropped:
                pass
            elif (tag := node.tag) == "-text":
                text = node.text_content or ""
                if runs or not text.isspace():
                    runs.append((text, self._look))
            elif late and (part := late.pop(node.mem_id, None)):
                entered.append((node, self._box, self._look))
                node = part.first_child
                continue
            elif tag and tag not in _PASSED_OVER and node.is_element_node:
                entered.append((node, self._box, self._look))
                node = node.first_child if self._enter(node, tag, len(entered) == 1) else None
                continue
            node = node.next if entered else None

    def _enter(self, node: LexborNode, tag: str, is_root: bool) -> bool:
        """Whether the element's children are to be read."""
        attributes = node.attributes
        classes = attributes.get("class")
        if (
            tag in _NOTABLE_TAGS
            or not _NOTABLE_ATTRIBUTES.isdisjoint(attributes)
            or (classes and not _NOTABLE_CLASSES.isdisjoint(classes.split()))
        ):
            if not is_root and self._passes_over(node, tag, attributes):
                if tag in _CELLS and self._tables and visibility.takes_room(attributes):
                    self._tables[-1].add_cell(tag, attributes)
                elif tag in BLOCK_TAGS and self._runs:
                    self._runs.append((" ", self._look))
                return False
            if self._reads_whole(node, tag, attributes):
                return False
            self._look = looks.by_attributes(tag, attributes, self._look)
        if tag in BLOCK_TAGS:
            self._open(node, tag, attributes)
            return True
        if tag in looks.TAGS:
            self._look = looks.by_tag(tag, self._look)
        elif self._runs and classes and self._is_set_apart(node, tag, classes):
            self._runs.append((" ", self._look))
        if tag == "a" and (href := attributes.get("href")):
            if "#" in href and visibility.is_permalink(node):
                return False
            style, _, struck, script, _ = self._look
            self._look = Look(style, href, struck, script)
        self._anchor = attributes.get("id") or (tag == "a" and attributes.get("name")) or self._anchor
        return True

    def _reads_whole(self, node: LexborNode, tag: str, attributes: Attributes) -> bool:
        """Take in a line break, a symbol, a formula, an image or a listing, if the element is one."""
        if tag == "br":
            self._break_line()
        elif tag in ("img", "input") and (symbol := icons.in_text(tag, attributes)):
            self._runs.append((symbol, self._look))
        elif tag in formulas.TAGS:
            if tex := formulas.source(node, tag, attributes):
                self._runs.append((tex, self._look._replace(style=MATH)))
            elif tag == "img" and self._images and (run := looks.image(attributes, self._look)):
                self._runs.append(run)
        elif code.is_listing(node, tag, attributes):
            self._open(node, "pre", attributes)
            if text := code.listing(node, self._dropped):
                self._add(Listing(self._box, text, language=code.language(node)))
            self._close(node)
        else:
            return False
        return True

    def _is_set_apart(self, node: LexborNode, tag: str, classes: str) -> bool:
        """Style sheets part labels that touch in the markup: `<span>Price</span><span>5</span>`."""
        last, look = self._runs[-1]
        if last[-1:].isspace() or look.style == CODE or self._look.script:
            return False
        if tag in ("button", "label"):
            return True
        before, first = node.prev, node.first_child
        if before is None or not before.is_element_node or _TEXT_STYLE.fullmatch(classes):
            return False
        while first is not None and first.is_element_node:
            first = first.first_child
        return first is not None and bool(_SEAM.fullmatch(last[-1:] + (first.text_content or "")[:1]))

    def _passes_over(self, node: LexborNode, tag: str, attributes: Attributes) -> bool:
        if tag == "button" and visibility.is_control(node, self._box.tag, self._box.names):
            return True
        if visibility.is_navigation(tag, attributes, self._box.tag) and not self._navigation:
            return True
        if (classes := attributes.get("class")) and visibility.is_never_text(classes):
            return not (tag == "th" and visibility.is_for_screen_readers(classes))
        if visibility.is_hidden(attributes):
            return tag not in BLOCK_TAGS or not (
                self._hidden or visibility.opens_on_click(attributes, self._box.names)
            )
        return visibility.is_citation(tag, attributes)

    def _open(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        outer, layout = self._box, self._layout
        if self._runs and not (tag == "p" and self._has_only_label()):
            self._end_paragraph()
        names = attributes.get("class") or ""
        if "id" in attributes or "role" in attributes or "itemprop" in attributes:
            names = " ".join(filter(None, map(attributes.get, ("id", "class", "role", "itemprop"))))
            self._anchor = attributes.get("id") or self._anchor
        heading = HEADINGS.get(tag, outer.heading if tag in ("div", "p") else 0)
        self._box = box = Box(
            tag,
            node.mem_id,
            outer,
            names,
            len(layout.boxes),
            len(layout.blocks),
            0,
            outer.nests,
            heading,
            attributes.get("role"),
        )
        layout.boxes.append(box)
        if tag in ("li", "blockquote"):
            nest = (
                Nest(QUOTE, box.node) if tag != "li" else Nest(markers.next_in(outer, attributes), outer.node)
            )
            box.nests = (*outer.nests[: MAX_NESTING - 1], nest)
        elif tag == "ol":
            markers.begin(box, node, attributes)
        elif tag == "table":
            self._tables.append(tables.Draft(attributes.get("role") == "presentation", len(layout.pictures)))
        elif tag == "tr" and self._tables:
            self._tables[-1].open_row((node.parent or node).mem_id)
        elif tag in _CELLS and self._tables:
            self._tables[-1].open_cell = self._tables[-1].add_cell(tag, attributes)

    def _close(self, node: LexborNode) -> None:
        if self._runs:
            self._end_paragraph()
        box, layout = self._box, self._layout
        if box.tag == "table":
            self._end_table(self._tables.pop())
        elif box.tag in _CELLS and self._tables and (cell := self._tables[-1].open_cell):
            if not (cell.blocks or self._tables[-1].holds_table) and node.first_child:
                cell.icon = icons.in_cell(node)
            self._tables[-1].open_cell = None
        box.end = len(layout.blocks)
        if box.start == box.end:
            del layout.boxes[box.index :]
        assert box.parent is not None, "the outermost box is no element's"
        self._box = box.parent

    def _end_table(self, draft: tables.Draft) -> None:
        """Put one block in place of those of its cells, if it holds data or numbered code."""
        box, layout = self._box, self._layout
        if self._tables:
            self._tables[-1].holds_table = True
            self._tables[-1].is_layout |= len(layout.blocks) > box.start
        if not (table := tables.numbered_listing(draft, box) or tables.table(draft, box)):
            return
        del layout.blocks[box.start :], layout.boxes[box.index + 1 :]
        del layout.pictures[draft.pictures_before :]
        for caption in draft.captions:
            caption.box = box
        layout.blocks += [*draft.captions, table]

    def _has_only_label(self) -> bool:
        """A footnote's label belongs on the line of its first paragraph."""
        return self._box.start == len(self._layout.blocks) and "footnote" in self._box.names.split()

    def _break_line(self) -> None:
        """One `<br>` ends a line, and two in a row end a paragraph."""
        runs = self._runs
        while runs and runs[-1][0] != BREAK and runs[-1][0].isspace():
            runs.pop()
        if runs and runs[-1][0] == BREAK:
            self._end_paragraph()
        elif runs:
            runs.append((BREAK, self._look))

    def _end_paragraph(self) -> None:
        runs = self._runs.copy()
        self._runs.clear()
        written = [run for run in runs if run[1].style != IMAGE] if self._images else runs
        text = " ".join("".join([text for text, _ in written]).split())
        if _WRITING.search(text):
            linked = sum([len(" ".join(text.split())) for text, look in written if look.href])
            self._add(Paragraph(self._box, text, linked, self._anchor, runs=runs))
        elif len(written) < len(runs):
            paragraph = Paragraph(self._box, "", runs=runs)
            self._layout.pictures.append(Picture(len(self._layout.blocks), paragraph))
            if self._tables and (cell := self._tables[-1].open_cell):
                cell.blocks.append(paragraph)

    def _add(self, block: Block) -> None:
        self._anchor = ""
        self._layout.blocks.append(block)
        if self._tables:
            draft = self._tables[-1]
            (draft.open_cell.blocks if draft.open_cell else draft.captions).append(block)
