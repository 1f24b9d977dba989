"""The server as an agent's program meets it, through the SDK's own client."""

import asyncio
import os
import re
import sys

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.sites import page, redirect, text

LONG = "\n\n".join(f"Paragraph {number} is about tea." for number in range(30))


@pytest.fixture
def talk(cli, site, tmp_path):
    """`talk(script)` runs `script(fetch)` against a server that may reach `site`."""

    async def run(script):
        args = ["-m", "mannerly", "mcp", "--hosts", site.host, "--rate", "unlimited"]
        server = StdioServerParameters(command=sys.executable, args=args, env=dict(os.environ), cwd=tmp_path)
        async with stdio_client(server, errors) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def fetch(url, **more):
                result = await session.call_tool("fetch", {"url": url, **more})
                return ("ERROR " if result.is_error else "") + result.content[0].text

            return await script(fetch)

    with (tmp_path / "stderr").open("w") as errors:
        yield lambda script: asyncio.run(run(script))


def test_long_text_comes_in_parts_with_its_terms_for_one_request(site, talk):
    link = '<https://creativecommons.org/licenses/by/4.0/>; rel="license"'
    site["/long"] = text(LONG, headers={"Link": link, "Content-Signal": "ai-train=no"})
    site["/closed"] = page("Closed", headers={"Content-Signal": "ai-input=no"})

    async def script(fetch):
        parts = [await fetch(f"{site.url}/long", max_length=300)]
        while more := re.search(r"start=(\d+)", parts[-1]):
            parts.append(await fetch(f"{site.url}/long", max_length=300, start=int(more[1])))
        return parts, await fetch(f"{site.url}/closed"), await fetch("file:///notes.txt")

    parts, closed, local = talk(script)
    facts, texts = zip(*(part.split("\n\n", 1) for part in parts), strict=True)
    assert ("".join(texts), len(parts), len(site.visits("/long"))) == (LONG, 3, 1)
    assert all(
        "Licence: CC-BY-4.0" in one and "Signal: Content-Signal header: ai-train=no" in one for one in facts
    )
    assert re.match("ERROR .* rules out rag", closed)
    assert local.startswith("ERROR")


def test_no_way_leads_an_agent_to_a_private_host_that_is_not_listed(site, new_site, crawl, talk):
    crawled, unknown = new_site(), new_site()
    crawled.otherwise = unknown.otherwise = page("Private")
    crawl(crawled.url)  # the user named it once, and its robots.txt is in the store
    crawled.log.clear()
    site["/moved"] = redirect(crawled.url)
    site["/refresh"] = page("On", head=f'<meta http-equiv="refresh" content="0; url={unknown.url}">')
    site["/rsl"] = page(
        "Tea", head=f'<link rel="license" type="application/rsl+xml" href="{crawled.url}">', body="Tea"
    )
    urls = [
        f"{site.url}/rsl",
        crawled.url,
        unknown.url,
        f"{site.url}/moved",
        f"{site.url}/refresh",
        crawled.url,
    ]

    async def script(fetch):
        return [await fetch(url) for url in urls]

    licensed, *refused = talk(script)
    assert "RSL file went unchecked" in licensed
    assert all(re.match("ERROR .*private", said) for said in refused), refused
    assert crawled.log == unknown.log == []


def test_a_private_address_from_an_agent_is_refused_before_it_becomes_a_request(
    new_site, talk, cli, tmp_path
):
    async def script(fetch):
        return await fetch(new_site().url)

    assert re.match("ERROR .*a private address that the job does not name", talk(script))
    assert cli("audit").out == ""
    assert "not in --hosts" in (tmp_path / "stderr").read_text()


def test_hosts_takes_no_glob(cli):
    assert "whole names" in cli("mcp", "--hosts", "*.corp").err
