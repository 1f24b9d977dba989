"""Put what pages lead to into the frontier."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import TaskState
from mannerly.rules.tasks import Link, ParseResult, Role, Task
from mannerly.store import frontier, onward, rereads, revisits
from mannerly.store.frontier import Placed
from mannerly.store.lanes import Lanes
from mannerly.store.unit import UnitOfWork


def links_of(found: Iterable[tuple[Task, ParseResult]]) -> Iterator[tuple[int, Link]]:
    """Every link, with its source's id."""
    for task, parsed in found:
        yield from ((task.source_id, link) for link in parsed.links)
        if parsed.onward:
            yield task.source_id, parsed.onward


def place(lanes: Lanes, found: Iterable[tuple[Task, ParseResult]]) -> list[Placed]:
    """Each plain link once in each of its roles, with its lane."""
    placed: dict[tuple[int, str, str, Role], Placed] = {}
    for task, parsed in found:
        for link in parsed.links:
            key = task.source_id, link.url, link.spec.body, link.role
            if key not in placed or _rank(link) < _rank(placed[key][3]):
                placed[key] = task.source_id, lanes.of(task.source_id, link.url), task.id, link
    return list(placed.values())


def _rank(link: Link) -> tuple[bool, int, bool]:
    """Of the ways to one URL, the best is the shortest that is no trap, and then one with a context."""
    return link.state is not TaskState.QUEUED, link.depth, not link.spec.context


def follow(
    unit: UnitOfWork,
    plan: Plan,
    lanes: Lanes,
    found: Sequence[tuple[Task, ParseResult]],
    placed: list[Placed],
) -> None:
    """Queue what these tasks lead to. They have been concluded, and every lane is locked."""
    began = plan.stored.revisit_began
    to_promote = {source.id for source in plan.sources.values() if _may_find_better_ways(source)}
    rereads.note_changed(unit, [task for task, _ in found if began or task.source_id in to_promote])
    led_to = [one for task, parsed in found if (one := _queue_next(unit, plan, lanes, task, parsed))]
    has_known = frontier.add(unit, placed) < len(placed)
    frontier.free_from_traps(unit, chain(led_to, placed) if has_known else led_to)
    frontier.update_context(unit, chain(led_to, placed) if has_known else led_to, is_revisit=bool(began))
    frontier.update_terms(unit, links_of(found))
    for source_id in {task.source_id for task, _ in found} & plan.sources.keys():
        links = (one for one in chain(led_to, placed) if one[0] == source_id)
        if source_id not in to_promote:  # a page may link to the sitemap that robots.txt names
            links = (one for one in links if one[3].role is Role.SITEMAP)
        frontier.promote(unit, links, by_depth=plan.sources[source_id].source.depth is not None)
    if began:
        frontier.revisit_linked(unit, chain(led_to, placed), began)
        frontier.note_linked(unit, placed)
        ends = [task for task, parsed in found if task.shape and not (parsed.onward and parsed.onward.page)]
        revisits.check_later_pages(unit, ends, began)


def _may_find_better_ways(plan: SourcePlan) -> bool:
    """Whether a link can give a known task a better role or depth that matters. In most crawls it cannot."""
    source = plan.source
    return source.depth is not None or len(source.start) + bool(source.urls) > 1 or plan.revision > 1


def _queue_next(unit: UnitOfWork, plan: Plan, lanes: Lanes, task: Task, parsed: ParseResult) -> Placed | None:
    unit.counts[task.lane_id]["outside"] += parsed.outside
    link, is_redirect = parsed.onward, parsed.redirect is not None
    if parsed.is_page:
        onward.forget_hops(unit, task)
    if task.role is Role.START and (source := plan.sources.get(task.source_id)):
        ends_at = None
        if is_redirect and link and link.state is not TaskState.SKIPPED:
            ends_at = link.url
        elif parsed.is_page:  # it may have redirected when it was last asked for
            ends_at = task.url
        moves = (
            [(source.id, start, ends_at) for start in source.moved_starts(task, ends_at)] if ends_at else []
        )
        unit.moved_starts.extend(moves)
        if moves and plan.stored.revisit_began:  # the site's pages were read for the old folder
            rereads.outdate_lane(unit, task)
    if link is None:
        return None
    lane_id = lanes.of(task.source_id, link.url)
    onward.queue_next(unit, task, link, lane_id, is_redirect=is_redirect)
    return task.source_id, lane_id, task.id, link
