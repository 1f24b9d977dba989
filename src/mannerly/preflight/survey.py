"""Ask a site what it allows and what it offers: robots.txt, the page, the other policy files, sitemaps."""

import time

from mannerly.errors import Deferred, Denied, MachineError, NotFetched, Paused, UsageError
from mannerly.model import Purpose, Response
from mannerly.parse.document import Document
from mannerly.preflight.findings import Findings
from mannerly.preflight.hints import read_hints
from mannerly.preflight.inspector import Inspector
from mannerly.preflight.scripts import apis_of
from mannerly.preflight.sitemap_count import count_sitemaps
from mannerly.rules import rights
from mannerly.rules.site import Site
from mannerly.rules.verdict import Result, judge

_NOT_FETCHABLE = rights.Signal("this URL", "it may not be fetched", frozenset(Purpose))


def survey(inspector: Inspector, url: str) -> Findings:
    """Whatever the site does is a finding, not an error."""
    findings = Findings(url, url, inspector.job.agent, time.time())
    try:
        site = _read_robots(inspector, findings)
        response = _read_page(inspector, findings) if findings.allowed else None
        if findings.url != url:
            site = _read_robots(inspector, findings)
    except NotFetched as error:
        findings.allowed, findings.reason, findings.robots = False, error.reason, None
        findings.is_refused = isinstance(error, Paused)
        return findings
    may_go_on = not findings.is_refused and not inspector.permission(findings.url)
    if may_go_on:
        try:
            site = inspector.policies(findings.url)
        except NotFetched as error:
            findings.unchecked.append(f"tdmrep.json and RSL files: {error.reason}")
    _judge_rights(findings, site, response)
    if findings.hints and findings.hints.needs_scripts and inspector.source.kind == "pages":
        _run_scripts(inspector, findings, site)
    linked = findings.hints.rsl_files if findings.hints else []
    findings.unchecked += [
        f"the RSL file that the page names: {one}" for one in linked if one not in site.fetched
    ]
    if may_go_on and inspector.source.kind == "pages":
        findings.sitemap_count = count_sitemaps(inspector, findings, site.robots)
    return findings


def _read_robots(inspector: Inspector, findings: Findings) -> Site:
    url, site = findings.url, inspector.robots(findings.url)
    is_denied = findings.robots is not None and not findings.allowed  # by the gate, after a redirect
    findings.robots, findings.limits = site.robots, inspector.limits(url, site)
    if permission := inspector.permission(url):
        findings.allowed, findings.reason = True, f"by permission: {permission}"
    elif not is_denied:
        findings.allowed = not site.denial(url, findings.agent, None, findings.at)
        findings.reason = site.closed or str(site.robots.ruling(url))
    return site


def _read_page(inspector: Inspector, findings: Findings) -> Response | None:
    try:
        findings.url, response = inspector.get(findings.url)
    except Denied as error:
        findings.url, findings.allowed, findings.reason = error.url, False, error.reason
    except Deferred as error:
        findings.unchecked.append(f"the page itself: {error.reason}")
    except NotFetched as error:
        findings.trouble, findings.is_refused = error.reason, isinstance(error, Paused)
    else:
        verdict = judge(response, findings.url, findings.at)
        if verdict.result is Result.DONE:
            return response
        findings.trouble = verdict.reason
        findings.is_refused = verdict.result in (Result.REFUSED, Result.CHALLENGED)
    return None


def _judge_rights(findings: Findings, site: Site, response: Response | None) -> None:
    url, agent, now = findings.url, findings.agent, findings.at
    try:
        findings.hints = read_hints(url, response, site.policy, agent, now) if response else None
    except ValueError as error:
        findings.trouble = f"it could not be read: {error}"
    hints = findings.hints
    signals = hints.signals if hints else rights.signals(url, agent=agent, site=site.policy, now=now)
    if findings.is_refused or site.denial(url, agent, None, now):
        signals = [*signals, _NOT_FETCHABLE]
    findings.purposes = {purpose: rights.judge(purpose, signals) for purpose in Purpose}


def _run_scripts(inspector: Inspector, findings: Findings, site: Site) -> None:
    """Its terms and links are then in the rendered page, and its requests may show a better way in."""
    try:
        page = inspector.rendered(findings.url)
    except (NotFetched, UsageError, MachineError) as error:
        why = error.reason if isinstance(error, NotFetched) else error
        findings.unchecked.append(f"what its scripts show: {why}")
        return
    if page and page.body:
        findings.is_rendered = True
        _judge_rights(findings, site, Response(200, page.headers, page.body))
        if (hints := findings.hints) and (
            shown := Document(findings.url, page.headers, page.body).readable_page
        ):
            hints.called = apis_of(shown, page.data)
            hints.apis = [*hints.called, *hints.apis]
        findings.unchecked += [f"what its scripts lacked: {why}" for why in (page.fault, page.lack) if why]
