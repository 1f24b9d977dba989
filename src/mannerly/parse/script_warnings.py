"""The warnings that PHP prints into what it serves: in HTML, as Xdebug's table, or as plain text."""

import re

_LEVEL = "(?:Warning|Notice|Deprecated|Strict Standards)"
IN_MARKUP = (
    rf"<br ?/?>\s*+<b>{_LEVEL}</b>:.{{0,2000}}? on line <b>[0-9]++</b><br ?/?>"
    r"|<br ?/?>\s*+<font size='1'><table class='xdebug-error(?:(?!</?table).)*+</table></font>"
)
_WARNING = rf"(?:{IN_MARKUP}|(?m:^)(?:PHP )?{_LEVEL}: [^\n]{{0,2000}}? on line [0-9]++)\s*+"
_ANYWHERE = re.compile(rf"\n?{_WARNING}", re.DOTALL)
_ABOVE = re.compile(rf"(?:\s*+{_WARNING})++".encode(), re.DOTALL)


def without_warnings(text: str) -> str:
    return _ANYWHERE.sub("", text) if " on line " in text else text


def below_warnings(body: bytes) -> bytes:
    """The body without the warnings at its top."""
    above = _ABOVE.match(body)
    return body[above.end() :] if above else body
