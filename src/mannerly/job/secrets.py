"""A job holds `${NAME}`, never a secret. The value is read when a request is sent, and is never shown."""

import os
import re
from urllib.parse import unquote

from mannerly.errors import JobError

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_CREDENTIAL = re.compile(
    r"(?:proxy)?authorization|cookie|key|pass|pwd|jwt|appid|sig|session(?:id)?"
    r"|.*(?:(?:api|access|app|auth|client|consumer|private|secret|service|subscription)key"
    r"|auth|authentication|signature|token|secret|password|passwd|credentials?)"
)
_SECRET = re.compile(r"(?i)api[-_]?key|(?:access|auth|api|private)[-_]?token|client[-_]?secret|password")
# Up to the authority's last @. A password with a bare / reaches further, but a port and a query are none.
_USER_PASSWORD = re.compile(
    r"^(\s*[\w+.:-]{2,}:/+[^:/?\[]*):(?:[^/]*@(?=[^@?]*(?:\?|$))|(?!\d+[/,][^@]*\?[^@]*=).*@)", re.DOTALL
)
_KEYWORD_PASSWORD = re.compile(r"(?:^|\s)(?:ssl)?password\s*=\s*(?:'(?:[^'\\]|\\.)*'|\S*)", re.IGNORECASE)
_SECRET_KEY = re.compile(r"password|secret|^scram_", re.IGNORECASE)
_POSITION = re.compile(r"page|next|continuation|cursor|sync|resumption")  # as in pageToken


def references(text: str) -> list[str]:
    """The names of the environment variables that `text` needs."""
    return _REFERENCE.findall(text)


def expand(text: str) -> str:
    """`text` with each `${NAME}` replaced by its value, which is not itself expanded."""
    return _REFERENCE.sub(lambda reference: _value_of(reference[1]), text)


def check_references(text: str) -> str:
    if "${" in _REFERENCE.sub("", text):
        raise ValueError("a variable is written ${NAME}, with only letters, digits and _ in its name")
    return text


def is_credential(name: str) -> bool:
    """Whether a header or a query parameter of this name carries a secret."""
    letters = re.sub(r"[^a-z]", "", name.lower())
    return bool(_CREDENTIAL.fullmatch(letters)) and not _POSITION.search(letters)


def is_surely_secret(name: str) -> bool:
    """Narrower than `is_credential`, for places where a site's own "key" or "token" may be harmless."""
    return bool(_SECRET.fullmatch(name))


def without_password(url: str) -> str:
    """A database URL, or libpq's `key=value` form, without the password wherever that stands."""
    url = _KEYWORD_PASSWORD.sub("", _USER_PASSWORD.sub(r"\1@", url, count=1))
    base, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if not _SECRET_KEY.search(unquote(pair.partition("=")[0]))]
    return f"{base}?{'&'.join(kept)}".rstrip("?&")


def _value_of(name: str) -> str:
    value = os.environ.get(name, "").strip()  # a value read from a file often ends in a line break
    if not value:
        raise JobError(f"The environment variable {name} is empty or not set. Set it, and run again.")
    if not value.isprintable():
        raise JobError(f"The environment variable {name} holds a control character. Set it to one line.")
    return value
