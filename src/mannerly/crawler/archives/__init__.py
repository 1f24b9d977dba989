"""WARC sources. Each record becomes a task that is concluded at once, so its site is never asked.

Reading is idempotent: of all the records of a URL one stands, in whatever order and however often they come.
A file's bookmark therefore only saves time.
"""

from mannerly.crawler.archives.reading import read_archives

__all__ = ["read_archives"]
