"""A file's name from its URL: readable, the same at each export, and safe on every system.

It is `host/words-digest.extension`. Only letters, digits and hyphens come from the path, so no URL can leave
the folder, and the digest keeps apart URLs that differ only in case, in their query or in what was cut.
"""

import re
import unicodedata
from email.message import Message
from hashlib import sha256
from urllib.parse import unquote

from mannerly.model import Headers
from mannerly.parse import media, urls

LONGEST_HOST = 60
LONGEST_WORDS = 80
"""In bytes. With the rest, that leaves 90 characters of Windows' 260 for the folder."""

_EXTENSION = re.compile(r"\.((?:tar\.)?(?=\d*[a-z])[a-z0-9]{1,10})\Z", re.IGNORECASE | re.ASCII)
_DEVICE = re.compile(r"\A(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z))")
# A server's scripts say nothing of what they send, and a file manager acts on a shortcut unasked.
_SCRIPTS = ("php", "asp", "aspx", "ashx", "jsp", "do", "cgi", "pl", "cfm", "htm", "html")
_SHORTCUTS = ("lnk", "url", "scf", "desktop")
_OF_TEXT = {"text/plain": "txt", "text/csv": "csv", "application/json": "json", "application/xml": "xml"}
_NAME = re.compile(r"[\w-][\w.-]*/[^/\\:]+-[0-9a-f]{12}\.[a-z0-9.]+")


def file_name(url: str, extension: str) -> str:
    """Relative to the folder, with a forward slash."""
    host = re.sub(r"[^a-z0-9.-]", "_", urls.host(url))[-LONGEST_HOST:].strip(".") or "_"
    path = unicodedata.normalize("NFC", _EXTENSION.sub("", unquote(urls.path(url))))
    words = "-".join("".join(char if _is_of_a_word(char) else " " for char in path).split())
    last_words = words.encode()[-LONGEST_WORDS:].decode(errors="ignore").lstrip("-") or "index"
    digest = sha256(url.encode()).hexdigest()[:12]
    return f"{_DEVICE.sub('_', host)}/{last_words}-{digest}.{extension}"


def is_file_name(text: str) -> bool:
    """Whether `file_name` could have made it."""
    return bool(_NAME.fullmatch(text))


def extension_of(url: str, headers: Headers) -> str:
    """By the media type; where that says too little, by the name that the site gives the file."""
    disposition = Message()
    disposition["Content-Disposition"] = headers.get("Content-Disposition", "")
    found = (_EXTENSION.search(name) for name in (disposition.get_filename(""), urls.path(url)))
    given = [one[1].lower() for one in found if one and one[1].lower() not in _SCRIPTS + _SHORTCUTS]
    media_type = media.media_type(headers.get("Content-Type", ""))
    usual = media.extensions(media_type)
    return next(
        iter([one for one in given if one in usual] or usual or given), _OF_TEXT.get(media_type, "bin")
    )


def _is_of_a_word(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMN"
