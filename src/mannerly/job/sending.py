"""What a source sends beside its URLs: headers, parameters, a body, and credentials for a token."""

import json
import re
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, parse_qsl, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from mannerly.job import request_body, secrets
from mannerly.job.mistakes import Mistake
from mannerly.job.table import Table
from mannerly.job.values import LONGEST_TEXT, Many, Name, Text
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.urls import from_user

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]{1,200}")  # RFC 9110 section 5.6.2
_CONNECTION_HEADERS = (
    *("host", "connection", "keep-alive", "upgrade", "expect"),
    *("content-length", "transfer-encoding", "te", "trailer"),
)
_OWN_HEADERS = {
    "user-agent": "is made from the job's agent and contact; set those instead",
    "proxy-authorization": "would go to the site; put the password in the [[egress]] proxy instead",
    **dict.fromkeys(_CONNECTION_HEADERS, "is set by the connection itself; leave it out"),
}


def url_without_secrets(text: str) -> str:
    if "${" in text:
        raise ValueError('variables are not read in URLs; use params = { api_key = "${API_KEY}" }')
    url = from_user(text)
    for name, _ in parse_qsl(urlsplit(url).query):
        if secrets.is_surely_secret(name):
            raise ValueError(
                f'holds a secret, which would be stored; use params = {{ {name} = "${{SECRET}}" }}'
            )
    return url


def _scalar(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _would_be_stored(example: str = "${API_TOKEN}") -> str:
    variable = secrets.references(example)[0]
    return f'a secret here would be stored; write "{example}" and set {variable} in the environment'


def _without_secrets(pairs: dict[str, str]) -> dict[str, str]:
    for name, value in pairs.items():
        if re.search(r"[\x00-\x1f\x7f]", value):
            raise Mistake("holds a line break or a control character; write it on one line", name)
        if secrets.is_credential(name) and not secrets.references(value):
            example = "Bearer ${API_TOKEN}" if name.lower() == "authorization" else "${API_TOKEN}"
            raise Mistake(_would_be_stored(example), name)
    return pairs


def _sendable(headers: dict[str, str]) -> dict[str, str]:
    for name in headers:
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError('has a name that no header can have; write one like { Accept = "text/html" }')
        if name.lower() in _OWN_HEADERS:
            raise Mistake(_OWN_HEADERS[name.lower()], name)
    return headers


def _client_secret(text: str) -> str:
    if not secrets.references(text):
        raise ValueError(_would_be_stored("${CLIENT_SECRET}"))
    return text


def _json_body(value: object) -> object:
    """Text is read as JSON: that is how a flag gives it, and how a job file can write null."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as error:
            raise ValueError(f'is not JSON ({error}); write it like {{"query": "tea"}}') from None
    if not isinstance(value, dict | list | tuple):
        raise ValueError('must be a table, like { query = "tea" }')
    return _body_without_secrets(JsonDocument(request_body.json_post(value).body.encode()).value)


def _form_body(value: object) -> object:
    """Text is read as a query string, and so is each of several flags."""
    texts = [value] if isinstance(value, str) else value
    if isinstance(texts, list | tuple) and all(isinstance(text, str) and "=" in text for text in texts):
        value = parse_qs("&".join(texts), keep_blank_values=True)
    request_body.form_post(value)
    return _body_without_secrets(JsonDocument(request_body.json_text(value).encode()).value)


def _body_without_secrets(body: object) -> object:
    for path, text in request_body.texts_in(body):
        try:
            secrets.check_references(text)
        except ValueError as error:
            raise Mistake(str(error), *path) from None
        # In a body, "key" is most often a filter's name.
        name = str(path[-1]) if path and str(path[-1]).lower() != "key" else ""
        if text and secrets.is_credential(name) and not secrets.references(text):
            raise Mistake(_would_be_stored(), *path)
    return body


_Value = Annotated[
    str,
    Field(max_length=LONGEST_TEXT),
    BeforeValidator(_scalar, json_schema_input_type=str | float | bool),
    AfterValidator(secrets.check_references),
]
Headers = Annotated[dict[str, _Value], AfterValidator(_sendable), AfterValidator(_without_secrets)]
Params = Annotated[dict[Name, _Value], AfterValidator(_without_secrets)]
JsonBody = Annotated[Any, PlainValidator(_json_body), WithJsonSchema({"type": ["object", "array", "string"]})]
FormBody = Annotated[Any, PlainValidator(_form_body), WithJsonSchema({"type": ["object", "string"]})]


class OAuth(Table):
    """OAuth 2.0 client credentials. The token is kept in memory only, and is renewed when it expires."""

    token_url: Annotated[Text, AfterValidator(url_without_secrets)] = Field(
        description="The provider's token endpoint."
    )
    client_id: Annotated[_Value, Field(min_length=1)] = Field(description="It may be a ${NAME}.")
    client_secret: Annotated[_Value, AfterValidator(_client_secret)] = Field(
        description="Written as ${NAME}, a variable of the environment."
    )
    scope: Many[Text] = Field(default=(), description="The scopes to ask for.")
    client_auth: Literal["basic", "body"] = Field(
        default="basic", description="Where the id and the secret go: in a Basic header, or in the body."
    )
    params: Params = Field(default_factory=dict, description="More fields for the provider, like audience.")

    @property
    def variables(self) -> list[str]:
        texts = [self.client_id, self.client_secret, *self.params.values()]
        return [name for text in texts for name in secrets.references(text)]
