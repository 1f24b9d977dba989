"""Whether a rendered page shows too little. Only then does it matter that a request was denied."""

from mannerly.gate.plan import SourcePlan
from mannerly.model import Headers
from mannerly.parse import rendered
from mannerly.parse.html import Page
from mannerly.parse.stand_ins import is_blank, is_hollow, is_shell
from mannerly.rules.reasons import Note, Reason
from mannerly.rules.tasks import Task


def emptiness(source: SourcePlan, task: Task, page: Page, headers: Headers) -> Reason | None:
    lack = headers.get(rendered.LACK)
    if lack and (is_shell(page) or is_hollow(page) or _gives_nothing(source, task, page)):
        return Note.LACK.saying(lack)
    return Note.SHELL.saying("its scripts show nothing") if is_blank(page) else None


def _gives_nothing(source: SourcePlan, task: Task, page: Page) -> bool:
    """Of what the job looks for on it: its rows, or else the links to follow."""
    selectors = source.source.follow_selectors
    if any(page.select_hrefs(selector) for selector in selectors):
        return False
    if source.has_match and not source.is_item(task.url):
        return bool(selectors)
    if not (source.extractor and source.extractor.names):
        return False
    records = source.extractor.records(page)
    return not any(value not in (None, []) for one in records for value in one.values.values())
