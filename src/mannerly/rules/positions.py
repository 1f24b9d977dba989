"""Where a request says which page it wants: in its query, or in its body."""

from typing import NamedTuple

from mannerly.job import request_body
from mannerly.model import RequestSpec
from mannerly.parse import urls


class Position(NamedTuple):
    """With a body, a name is a path into it. One that starts with "?" is always the query's."""

    url: str
    spec: RequestSpec

    def get(self, name: str) -> object:
        if self._is_in_body(name):
            return request_body.param(self.spec, name)
        return urls.param(self.url, name.removeprefix("?"))

    def moved(self, name: str, value: object) -> "Position":
        if not self._is_in_body(name):
            return self._replace(url=urls.with_param(self.url, name.removeprefix("?"), str(value)))
        if isinstance(self.get(name), str) and isinstance(value, int):  # a typed API refuses another type
            value = str(value)
        return self._replace(spec=request_body.with_param(self.spec, name, value))

    def led_to(self, url: str) -> "Position":
        """A link to the same endpoint needs the query again. Any other stands for itself."""
        is_same = (urls.origin(url), urls.path(url)) == (urls.origin(self.url), urls.path(self.url))
        return Position(url, self.spec if is_same else RequestSpec(context=self.spec.context))

    def can_hold(self, name: str, value: object) -> bool:
        """A body can take a cursor of several values, like Elasticsearch's `search_after`."""
        if isinstance(value, list | dict):
            return bool(value) and self._is_in_body(name)
        return isinstance(value, str | int | float) and not isinstance(value, bool) and value != ""

    def _is_in_body(self, name: str) -> bool:
        return bool(self.spec.content_type) and not name.startswith("?")
