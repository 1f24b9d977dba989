"""The link to a listing's next page."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.parse.pagers.controls import MORE_NAME, Control
from mannerly.parse.pagers.moves import Move, Way, move
from mannerly.parse.pagers.pins import selector_for
from mannerly.parse.pagers.words import Says, meaning

_ENOUGH = 4
# Nearly every later page has a query or a digit in its URL. The parser drops the other links quickly.
_LINKS = 'a[href]:is({}, [class*=next i], :lexbor-contains("next page" i))'.format(
    ", ".join(f'[href*="{character}"]' for character in "?2103456789")
)
_WAYS = {
    Way.PAGE: ("page number", 3),
    Way.OFFSET: ("offset", 2),
    Way.TOKEN: ("token", 2),
    Way.NUMBER: ("number in URL", 2),
    Way.QUERY: ("query", 2),
    Way.PAGED: ("paged URL", 2),
    Way.MAYBE_FIRST: ("page number", 2),
    Way.JUMP: ("page number", 2),
}
_COUNTED = (Way.PAGE, Way.OFFSET)
_OF_THIS_LISTING = (*_COUNTED, Way.TOKEN)


@dataclass(frozen=True, slots=True)
class NextLink:
    url: str
    label: str
    """As the page has it, and so not yet safe to print."""
    evidence: tuple[str, ...]
    selector: str | None
    """A value for `next` that should hold on later pages too."""


@dataclass(frozen=True, slots=True)
class _Candidate:
    url: str
    control: Control
    move: Move
    evidence: dict[str, int]

    @property
    def score(self) -> int:
        return sum(self.evidence.values())


def find_next_link(page: Page, items: Collection[str] = ()) -> NextLink | None:
    """`items` are the hrefs that `follow` takes, none of which is the pager."""
    found = [each for each in _candidates(page, frozenset(items)) if each.score >= _ENOUGH]
    if not found:
        return None
    best = max(found, key=_rank)
    same = sorted((each for each in found if each.url == best.url), key=_rank, reverse=True)[:4]
    evidence = dict.fromkeys(name for each in same for name in each.evidence)
    # The pager's own number says nothing on the next page, so a word or an arrow is the better pin.
    controls = sorted((each.control for each in same), key=lambda control: control.says is Says.NUMBER)
    label = next(iter(controls[0].labels), "")[:80]
    return NextLink(best.url, label, tuple(evidence), selector_for(page, controls, best.url))


def choose_next(page: Page, selector: str, first: str | None = None) -> str | None:
    """The URL that leads on, of those that `selector` matches. `first` is that of the listing's first page.

    A listing may count down, so a lone link to a lower number is dropped only if the listing counts up.
    """
    hrefs = page.select_hrefs(selector)
    moves = {
        url: move(page.url, url) for url in map(page.resolve, hrefs) if url and url not in (page.url, first)
    }
    so_far = move(first, page.url).way if first else Way.NOWHERE
    if so_far is Way.BACK:
        lower = [url for url in moves if moves[url].way is Way.BACK]
        if lower:
            return max(lower, key=lambda url: moves[url].to)
    onward = [url for url in moves if moves[url].way is not Way.BACK]
    if len(hrefs) == 1 and so_far is Way.NOWHERE:
        return next(iter(moves), None)
    ranks: dict[str, tuple[bool, int, int]] = {}
    wanted = set(onward)
    for node in (link for match in page.tree.css(selector) for link in match.css("[href]")):
        url = page.resolve(node.attrs.get("href") or "")
        if url and url in wanted:
            control, step = Control(node, page), moves[url]
            if not control.is_disabled and (
                len(hrefs) == 1 or step.way in _COUNTED or not control.leads_back
            ):
                rank = _rank(_Candidate(url, control, step, _evidence(control, step)))
                ranks[url] = max(rank, ranks.get(url, rank))
    return max(ranks, key=ranks.__getitem__, default=None)


def _rank(candidate: _Candidate) -> tuple[bool, int, int]:
    return (
        candidate.move.way in _OF_THIS_LISTING and bool(candidate.score),
        candidate.score,
        -candidate.move.to,
    )


def _candidates(page: Page, items: frozenset[str]) -> Iterator[_Candidate]:
    moves: dict[str, Move] = {}
    for node in page.tree.css(_LINKS):
        href = node.attrs.get("href") or ""
        href = href if page.is_rendered and urls.route(href) else href.partition("#")[0]
        if not href or href in items:
            continue
        says = meaning(node.text(separator=" ", strip=True))
        is_unclear = says in (Says.OTHER, Says.NOTHING)
        if is_unclear and not _may_be_paged(href, says):
            continue
        if url := page.resolve(href):
            step = moves[url] = moves.get(url) or move(page.url, url)
            if step.way not in (Way.BACK, Way.NOWHERE) and (says is not Says.OTHER or step.way in _COUNTED):
                control = Control(node, page)
                yield _Candidate(url, control, step, _evidence(control, step))


def _may_be_paged(href: str, says: Says) -> bool:
    """A quick test, which spares most of a page's links the rest."""
    ends_in_number = href.removesuffix(".html").rstrip("/")[-1:].isdigit()
    if says is Says.NOTHING:
        return ends_in_number or "?" in href
    return "page" in href or (ends_in_number and "=" in href[-8:])


def _evidence(control: Control, step: Move) -> dict[str, int]:
    """The signs that a link is the next page, each with its weight. Empty if it plainly is not."""
    says, way = control.says, step.way
    evidence = dict([_WAYS[way]]) if way in _WAYS else {}
    is_worded = says in (Says.NEXT, Says.NEXT_PAGE)
    if way is Way.ELSEWHERE and says not in (Says.NEXT_PAGE, Says.NUMBER):
        return {}
    if says is Says.NUMBER:
        if control.current is not None:
            evidence["row of numbers"] = 3 if way is Way.ELSEWHERE else 2
        elif way is Way.PAGE and control.number == step.to:
            evidence["number"] = 1
        else:
            return {}
    elif way is not Way.PAGE and (control.leads_back or control.leads_to_an_end):
        return {}  # a page number outweighs these: blogs call their older posts "previous"
    elif says is Says.OTHER and way not in _COUNTED:
        return {}
    elif is_worded:
        evidence["word"] = 4 if meaning(control.text) is Says.NEXT_PAGE else 2
    elif says in (Says.MORE, Says.LOAD_MORE):
        is_plain = way in _OF_THIS_LISTING or way is Way.PAGED or (way is Way.NUMBER and step.to == 2)
        evidence["word"] = 2 if is_plain or says is Says.LOAD_MORE else 0
    elif says is Says.FORWARD_ARROW or (way is Way.PAGE and says in (Says.BACK_ARROW, Says.PREVIOUS)):
        evidence["arrow"] = 2 if way in _OF_THIS_LISTING else 1
    is_named = control.is_named_next or MORE_NAME.search(control.all_names)
    if is_named:
        evidence["class"] = 2
    if way in (Way.JUMP, Way.MAYBE_FIRST) and not (is_worded or is_named or control.current is not None):
        return {}
    if control.is_in_pager:
        evidence["place"] = 1
    is_certain = way is Way.PAGE and says in (Says.NEXT_PAGE, Says.LOAD_MORE, Says.NUMBER)
    if control.is_disabled or (not is_certain and control.is_of_something_else):
        return {}
    return {name: weight for name, weight in evidence.items() if weight}
