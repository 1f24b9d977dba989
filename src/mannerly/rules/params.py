"""A source's query parameters, which go to its start URLs' origins only."""

from mannerly.job import Source, secrets
from mannerly.parse import urls


class Params:
    def __init__(self, source: Source) -> None:
        self.home = frozenset(urls.origin(start) for start in source.start if "://" in start)
        self.secret = {name: value for name, value in source.params.items() if secrets.references(value)}
        self._plain = {name: value for name, value in source.params.items() if name not in self.secret}

    def add_to(self, url: str) -> str:
        """Those that are no secret go into the URL, where robots.txt and the audit log see them."""
        if self._plain and urls.origin(url) in self.home:
            url, mark, route = url.partition("#")
            for name, value in self._plain.items():
                if urls.param(url, name) is None:
                    url = urls.with_param(url, name, value)
            url += mark + route
        return url
