"""A URL with places for the values of a JSON item, like "/v1/teas/{id}"."""

import re
from urllib.parse import quote

from mannerly.parse.jsons import check_path, select

_PLACE = re.compile(r"\{([^{}]*)\}")


def check_template(template: str) -> str:
    """`template`, or ValueError if it is none."""
    names = _PLACE.findall(template)
    if "${" in template:
        raise ValueError('variables are not read in URLs; use params = { api_key = "${API_KEY}" }')
    if not names or re.search("[{}]", _PLACE.sub("", template)):
        raise ValueError('must name a value of the item in braces, like "/v1/teas/{id}"')
    for name in names:
        if name.startswith("$"):
            check_path(name)
    return template


def fill(template: str, item: object) -> str:
    """Values are escaped, unless one is the whole URL. Raises ValueError if the item lacks one."""
    if whole := _PLACE.fullmatch(template):
        return _value(whole[1], item)
    return _PLACE.sub(lambda place: quote(_value(place[1], item), safe=""), template)


def _value(name: str, item: object) -> str:
    value = item
    if name.startswith("$"):
        value = next(select(name, item), None)
    elif name:
        for step in name.split("."):
            value = value.get(step) if isinstance(value, dict) else None
    # No escape keeps a dot segment from leading elsewhere.
    if not isinstance(value, str | int | float) or value in ("", ".", ".."):
        raise ValueError(f"has no usable {{{name}}}")
    return str(value).lower() if isinstance(value, bool) else str(value)
