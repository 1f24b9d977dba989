"""Crawlee's Playwright crawler on a shop that scripts draw: URL, BROWSER, AT_ONCE."""

import asyncio
import json
import sys
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main(url, browser, at_once):
    crawler = PlaywrightCrawler(
        browser_launch_options={"executable_path": browser, "chromium_sandbox": False},
        concurrency_settings=ConcurrencySettings(at_once, at_once, desired_concurrency=at_once),
        storage_client=MemoryStorageClient(),
        respect_robots_txt_file=True,
    )
    with Path("rows.jsonl").open("w") as rows:

        @crawler.router.default_handler
        async def read(context):
            name = await context.page.locator("h1").inner_text()
            print(json.dumps({"url": context.request.url, "name": name}), file=rows)
            await context.enqueue_links()

        await crawler.run([url])


asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
