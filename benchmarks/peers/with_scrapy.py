"""Scrapy on one site: `with_scrapy.py URL usual|tuned|polite|markdown`."""

import sys
from urllib.parse import urljoin

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.downloadermiddlewares import cookies
from scrapy.linkextractors import LinkExtractor
from tldextract import TLDExtract

START, MANNER = sys.argv[1:]
FOLDER = urljoin(START, ".")

COMMON = {
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "LOG_LEVEL": "INFO",
    "ROBOTSTXT_OBEY": True,
    "FEEDS": {"rows.jsonl": {"format": "jsonlines"}},
}
FLAT_OUT = {"CONCURRENT_REQUESTS": 32, "CONCURRENT_REQUESTS_PER_DOMAIN": 32}
SETTINGS = {
    "usual": FLAT_OUT,
    "markdown": FLAT_OUT,
    "tuned": FLAT_OUT | {"COOKIES_ENABLED": False, "ROBOTSTXT_OBEY": False, "REFERER_ENABLED": False},
    # What `scrapy startproject` writes, with AutoThrottle and a folder to resume from.
    "polite": {
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "DOWNLOAD_DELAY": 1,
        "AUTOTHROTTLE_ENABLED": True,
        "JOBDIR": "job",
    },
}

cookies._split_domain = TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own copy, no download


class Usual(scrapy.Spider):
    name, start_urls, links = "usual", (START,), LinkExtractor()

    def parse(self, response):
        yield self.row(response)
        for link in self.links.extract_links(response):
            if link.url.startswith(FOLDER):
                yield scrapy.Request(link.url.partition("#")[0])

    def row(self, response):
        return {"url": response.url, "title": response.css("title::text").get()}


class Markdown(Usual):
    def row(self, response):
        from trafilatura import extract

        text = extract(response.text, url=response.url, include_comments=False, output_format="markdown")
        return super().row(response) | {"text": text}


class Tuned(scrapy.Spider):
    """No link extractor, and no request is built for a link that was seen."""

    name, start_urls = "tuned", (START,)
    hrefs, urls = set(), {START}

    def parse(self, response):
        root, folder = response.selector.root, response.url.rpartition("/")[0]
        yield {"url": response.url, "title": root.findtext(".//title")}
        for href in root.xpath("//a/@href", smart_strings=False):
            if (key := (folder, href.partition("#")[0])) not in self.hrefs:
                self.hrefs.add(key)
                url = urljoin(response.url, key[1])
                if url.startswith(FOLDER) and url.endswith(".html") and url not in self.urls:
                    self.urls.add(url)
                    yield scrapy.Request(url, dont_filter=True)


process = CrawlerProcess(COMMON | SETTINGS[MANNER])
process.crawl({"tuned": Tuned, "markdown": Markdown}.get(MANNER, Usual))
process.start()
