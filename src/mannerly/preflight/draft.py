"""A first job file for a URL, from what an inspection finds and from a trial of it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from mannerly.crawler.seed import first_links
from mannerly.errors import JobError, StoreError, UsageError
from mannerly.job import make_job
from mannerly.job.template import job_template
from mannerly.parse import urls
from mannerly.preflight import plan_of
from mannerly.preflight.advice import NEEDS_RENDER, Advice, advise
from mannerly.preflight.explore import propose
from mannerly.preflight.findings import Findings, Trial
from mannerly.preflight.infer.examples import Example
from mannerly.preflight.inspector import Inspector, sessions
from mannerly.preflight.scripts import CALLED_BY_GET
from mannerly.preflight.survey import survey
from mannerly.preflight.trial import TrialRun
from mannerly.preflight.visit import Proposal
from mannerly.preflight.wording import sections
from mannerly.units import iso_time


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    remarks: list[str]
    """What the job collects, or the recommendation, or why there is none."""
    cautions: list[str] = field(default_factory=list)
    trial: Trial | None = None


def draft(url: str, contact: str | None, store: str | None, examples: Sequence[Example] = ()) -> Draft:
    """Without examples, there is a file even if the site cannot be asked. With them, that is an error."""
    job = make_job(url, contact=contact, render=bool(urls.route(url)), as_flags=True)
    try:
        plan = plan_of(job)
        source = next(iter(plan.sources.values()))
        with sessions(job, store) as both, closing(Inspector(plan, source, *both)) as inspector:
            return _draft(inspector, survey(inspector, job.source[0].start[0]), contact, examples)
    except (JobError, StoreError) as error:
        if examples:
            raise
        remark = f"The site was not inspected. {error}"
        return Draft(job_template(url, contact=contact, notes=[remark]), [remark])


def _draft(
    inspector: Inspector, findings: Findings, contact: str | None, examples: Sequence[Example]
) -> Draft:
    advice = advise(findings)
    if not advice.keys:
        remark = f"{findings.url}: {findings.trouble or findings.reason}. {advice}"
        if examples:
            raise UsageError(f"The examples were not looked for. {remark}")
        return Draft(
            job_template(findings.asked, contact=contact, notes=_notes(findings, advice.sentences)), [remark]
        )
    proposal = _by_api(inspector, findings, examples) or _by_pages(inspector, findings, examples)
    try:
        if proposal:
            return _tried(inspector, findings, advice, proposal, contact, examples)
        text = job_template(contact=contact, notes=_notes(findings, advice.sentences), **advice.keys)
    except JobError:  # a site's URL is not always one that a job may hold
        if examples:
            raise
        text = job_template(findings.asked, contact=contact, notes=_notes(findings, advice.sentences))
    return Draft(text, [*advice.sentences, "No list of items was found, so each page gives a row."])


def _by_api(inspector: Inspector, findings: Findings, examples: Sequence[Example]) -> Proposal | None:
    """The list that the page's script asks for, if a plain request gets it too."""
    for lead in findings.hints.called if findings.hints else ():
        with suppress(UsageError):  # the examples are not in it, or its URL holds a secret
            proposal = propose(inspector, lead.url, examples) if lead.label == CALLED_BY_GET else None
            if proposal and proposal.items > 1:
                make_job(lead.url)
                proposal.keys["start"] = [lead.url]
                proposal.found = f"The page is drawn by scripts, from {lead.url}\n{proposal.found}"
                return proposal
    return None


def _by_pages(inspector: Inspector, findings: Findings, examples: Sequence[Example]) -> Proposal | None:
    inspector.renders = findings.is_rendered
    proposal = propose(inspector, findings.url, examples)
    if proposal and findings.hints and findings.hints.needs_scripts and "kind" not in proposal.keys:
        proposal.keys["render"], proposal.found = True, f"{proposal.found} {NEEDS_RENDER}"
    return proposal


def _tried(
    inspector: Inspector,
    findings: Findings,
    advice: Advice,
    proposal: Proposal,
    contact: str | None,
    examples: Sequence[Example],
) -> Draft:
    keys = {"start": [findings.url], "terms": advice.keys.get("terms"), **proposal.keys}
    trial, cautions = _trial(inspector, keys, contact), proposal.cautions
    if proposal.is_pager_guessed and len(trial.rows) <= proposal.items:
        name = keys.pop("paginate")["param"]
        cautions.append(
            f"There may be more pages, but {name!r} gave none. Set `paginate` by the API's manual."
        )
        trial = _trial(inspector, keys, contact)
    cautions += _sparse(trial, examples)
    better_way = [] if keys.get("kind") == "api" else advice.better_way
    remarks = [proposal.found, *better_way, *advice.cautions]
    text = job_template(contact=contact, notes=_notes(findings, [*remarks, *cautions]), **keys)
    return Draft(text, remarks, [*cautions, *trial.problems], trial)


def _sparse(trial: Trial, examples: Sequence[Example]) -> Iterator[str]:
    """A selector that was made from one value may fit that item alone."""
    for name, _ in examples:
        if 0 < (filled := sum(row.get(name) is not None for row in trial.rows)) <= len(trial.rows) / 2:
            yield f"The field {name!r} has a value in only {filled:,} of the first {len(trial.rows):,} rows."


def _trial(inspector: Inspector, keys: dict[str, Any], contact: str | None) -> Trial:
    plan = plan_of(make_job(contact=contact, **keys))
    source = next(iter(plan.sources.values()))
    return TrialRun(inspector, plan, source).of_site(list(first_links(plan, source)))


def _notes(findings: Findings, sentences: Sequence[str]) -> list[str]:
    facts = [fact for facts in sections(findings).values() for fact in facts]
    return [
        f"What `mannerly inspect` found on {iso_time(findings.at)[:10]}:",
        *(f"  {label or 'unchecked':<15} {line}" for label, text in facts for line in text.split("\n")),
        "",
        *sentences,
    ]
