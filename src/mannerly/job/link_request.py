"""What a user's links function gives where a URL alone is not enough."""

from collections.abc import Mapping
from typing import Any

from mannerly.errors import UsageError
from mannerly.job import request_body, secrets
from mannerly.model import PLAIN_GET, RequestSpec
from mannerly.parse.jsons import JsonDocument

LARGEST_CONTEXT = 100_000


class Request:
    """A link, with a `context` that its page will have as `page.context`.

    `json` or `form` makes it a POST, which must be safe to repeat. A `url` of None is passed over.
    """

    def __init__(
        self,
        url: str | None,
        *,
        context: Mapping[str, Any] | None = None,
        json: Any = None,
        form: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(url, str | None):
            raise UsageError(f"A Request's url must be a string, not {type(url).__name__}.")
        if json is not None and form is not None:
            raise UsageError("A Request takes json or form, not both.")
        self.url = url
        try:
            self._spec = _post(json, form)
        except ValueError as error:
            raise UsageError(f"A Request's {'json' if form is None else 'form'} {error}.") from None
        try:
            self._spec = self._spec._replace(context=_stored(context))
        except ValueError as error:
            raise UsageError(f"A Request's context {error}.") from None

    def __repr__(self) -> str:
        return f"<Request {self._spec.method} {self.url}>"


def spec_of(request: Request) -> RequestSpec:
    """How it is sent. This is a function so that it stays out of `Request`'s public names."""
    return request._spec


def _post(json: object, form: object) -> RequestSpec:
    if json is None and form is None:
        return PLAIN_GET
    spec = request_body.json_post(json) if form is None else request_body.form_post(form)
    for path, text in request_body.texts_in([json, form]):
        # Only the sure names: a page's own token, as against forgery, is rightly sent back.
        if path and text and secrets.is_surely_secret(str(path[-1])) and not secrets.references(text):
            raise ValueError(
                f"holds a secret in {path[-1]!r}, which would be stored; "
                "write a ${NAME} that the source's headers, params or body use too"
            )
    return spec


def _stored(context: object) -> str:
    if not isinstance(context, Mapping | None):
        raise ValueError('must be a dict, like {"shelf": "A"}')
    if not context:
        return ""
    text = request_body.json_text(dict(context))
    if len(text) > LARGEST_CONTEXT:
        raise ValueError(f"is larger than {LARGEST_CONTEXT // 1000} kB as JSON")
    JsonDocument(text.encode())  # it must be readable again
    return text
