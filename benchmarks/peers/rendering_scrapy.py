"""scrapy-playwright on a shop that scripts draw: URL, BROWSER, AT_ONCE."""

import sys

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy_playwright.page import PageMethod

URL, BROWSER, AT_ONCE = sys.argv[1:]


def rendered():
    return {"playwright": True, "playwright_page_methods": [PageMethod("wait_for_selector", "h1")]}


class Shop(scrapy.Spider):
    name = "shop"

    async def start(self):
        yield scrapy.Request(URL, meta=rendered())

    def parse(self, response):
        yield {"url": response.url, "name": response.css("h1::text").get()}
        for link in response.css("a"):
            yield response.follow(link, meta=rendered())


process = CrawlerProcess(
    {
        "DOWNLOAD_HANDLERS": {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": BROWSER},
        "CONCURRENT_REQUESTS": int(AT_ONCE),
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "WARNING",
        "FEEDS": {"rows.jsonl": {"format": "jsonlines"}},
    }
)
process.crawl(Shop)
process.start()
