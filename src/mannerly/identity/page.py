"""The page for the contact URL: what a site's operator wants to know after seeing us in a log."""

import json
from html import escape
from ipaddress import ip_network

from mannerly.identity.signatures import DIRECTORY_PATH, Signer
from mannerly.job import Egress, Job
from mannerly.model import Purpose
from mannerly.parse import urls
from mannerly.units import iso_time, spoken_duration

MARK = "Written by mannerly identity"

_USES = {
    Purpose.TRAIN: ("to train machine-learning models", "Content-Signal: ai-train=no"),
    Purpose.EVAL: ("to evaluate machine-learning models", None),
    Purpose.RAG: ("for a language model to look up when it answers", "Content-Signal: ai-input=no"),
    Purpose.SEARCH: ("for a search index", "Content-Signal: search=no"),
}
_STYLE = """
:root { color-scheme: light dark }
body { font: 1.05rem/1.6 system-ui, sans-serif; max-width: 42rem; margin: 3rem auto; padding: 0 1.25rem;
       overflow-wrap: anywhere }
h1 { margin-bottom: 0 }
h2 { font-size: 1.2rem; margin: 2.25rem 0 0 }
pre { background: #8882; padding: .75rem 1rem; border-radius: .4rem; white-space: pre-wrap }
code, pre { font-family: ui-monospace, monospace; font-size: .9em }
a { color: light-dark(#22694c, #86d3ae) }
"""


def page(job: Job, signer: Signer | None, *, about: str | None = None, email: str | None = None) -> str:
    """It names no source: which sites a job visits is not the world's business."""
    sections = {
        "How to stop it": _stopping(job),
        "How it behaves": _manners(job),
        "How to recognise it": _recognising(job, signer),
        "Contact": f"<p>To ask a question, or to have your pages erased: {_link(email or job.contact)}</p>",
    }
    use = f" {_USES[job.purpose][0]}" if job.purpose else ""
    body = "\n".join(f"<h2>{heading}</h2>\n{content}" for heading, content in sections.items())
    return f"""<!doctype html>
<!-- {MARK} -->
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>About the crawler {job.agent}</title>
<style>{_STYLE}</style>
<main>
<h1>{job.agent}</h1>
<p>This is a web crawler. It collects pages{use}. {escape(about or "")}</p>
{body}
</main>
</html>
"""


def proxy_addresses(egress: Egress) -> tuple[str, ...]:
    """Those that the job states. Else the proxy's own, which is right for a proxy on one machine."""
    if egress.addresses:
        return egress.addresses
    host = urls.host(f"http://{egress.proxy.partition('://')[2].rpartition('@')[2]}")
    try:
        return () if urls.is_private(host) else (str(ip_network(host)),)
    except ValueError:  # a name, or a variable
        return ()


def job_addresses(job: Job) -> list[str]:
    return list(
        dict.fromkeys([*job.addresses, *(one for egress in job.egress for one in proxy_addresses(egress))])
    )


def addresses_json(networks: list[str], now: float) -> str:
    """In the shape that the large crawlers publish, which firewalls can read already."""
    prefixes = [{f"ipv{ip_network(network).version}Prefix": network} for network in networks]
    return json.dumps({"creationTime": iso_time(now), "prefixes": prefixes}, indent=2) + "\n"


def _stopping(job: Job) -> str:
    group = f"User-agent: {job.agent}"
    parts = [
        f"<p>Its token in robots.txt is <code>{job.agent}</code>. To keep it out of your site, add:</p>",
        f"<pre>{group}\nDisallow: /</pre>",
        "<p>To slow it to one request in ten seconds:</p>",
        f"<pre>{group}\nCrawl-delay: 10</pre>",
        "<p>Repeat your other rules under it: a group that names it replaces the one for <code>*</code>.</p>",
    ]
    if job.purpose and (signal := _USES[job.purpose][1]):
        parts += [
            "<p>To refuse this use of your pages to every crawler that heeds it, add to each group:</p>",
            f"<pre>{signal}</pre>",
        ]
    if job.purpose not in (None, Purpose.SEARCH):
        parts.append("<p>A reservation in <code>/.well-known/tdmrep.json</code> stops it too.</p>")
    parts.append(f"<p>It sees a change to robots.txt within {spoken_duration(job.robots.refresh)}.</p>")
    return "\n".join(parts)


def _manners(job: Job) -> str:
    manners = [
        "It reads robots.txt first, and obeys it (RFC 9309), with Crawl-delay.",
        "After a 429, or any error with Retry-After, it waits at least as long as you ask.",
        "It stops at a challenge, or after three refusals in a row, until a person has looked.",
        "It never poses as a browser, and never changes its address to get round a refusal.",
    ]
    if any(source.permission for source in job.source):
        manners.append("An API whose owner gave written permission is asked under that, not robots.txt.")
    return "\n".join(["<ul>", *(f"<li>{manner}</li>" for manner in manners), "</ul>"])


def _recognising(job: Job, signer: Signer | None) -> str:
    parts = [f"<p>Every request has this header:</p>\n<pre>User-Agent: {escape(job.user_agent)}</pre>"]
    if networks := job_addresses(job):
        lines = escape("\n".join(networks))
        parts.append(
            f'<p>It uses these addresses, also <a href="addresses.json">as JSON</a>:</p>\n<pre>{lines}</pre>'
        )
    if signer:
        parts.append(
            "<p>Every request is signed with Web Bot Auth (RFC 9421), by the key "
            f"<code>{signer.key_id}</code> in {_link(signer.origin + DIRECTORY_PATH)}.</p>"
        )
    return "\n".join(parts)


def _link(contact: str | None) -> str:
    shown = escape((contact or "").removeprefix("mailto:"))
    is_web = shown.lower().startswith(("http://", "https://"))
    return f'<a href="{"" if is_web else "mailto:"}{shown}">{shown}</a>'
