"""A job file's text: read as editors save it, parsed, and searched for the line of a key."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mannerly.errors import JobError
from mannerly.parse.saved_text import UNDECODED, decode_saved

LARGEST_FILE = 2_000_000
MOST_KEY_PARTS = 20  # tomllib takes quadratic time over a dotted key

KeyPath = tuple[str | int, ...]

_PART = r"""[\w-]++|"[^"\n]*+"|'[^'\n]*+'"""
_KEY = rf"(?:{_PART})(?:[ \t]*+\.[ \t]*+(?:{_PART}))*+"
# Strings and comments are matched too, so that nothing inside one is taken for a key.
_STATEMENT = re.compile(
    rf"^[ \t]*+(?:(?P<brackets>\[\[?)[ \t]*+(?P<table>{_KEY})[ \t]*+\]|(?P<key>{_KEY})[ \t]*+=)"
    r'''|"""(?s:\\.|.)*?"""|\'\'\'(?s:.)*?\'\'\'|"(?:\\.|[^"\n])*+"|'[^'\n]*+'|#.*''',
    re.MULTILINE,
)
_LONG_KEY = re.compile(rf"^[ \t\[]*+(?:(?:{_PART})[ \t]*+\.[ \t]*+){{{MOST_KEY_PARTS}}}", re.MULTILINE)
_HINTS = {
    "^```": "Remove the Markdown fences around the job.",
    "[\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb]": "The line has curly quotes; retype them straight.",
    "[\u00a0\u200b\u202f\u3000\ufeff]": "The line has a no-break or invisible space; retype it.",
    r'"[^"]*\\': "A backslash, as in a Windows path, needs 'single quotes'.",
    r"^\s*[\w-]+\s*:": 'A job file is TOML: write key = "value".',
    r"=\s*(?:True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d{1,3}(?:[, ']\d{3})+\s*(?:#|$)": "Write a number with nothing between its digits, like 1500.",
    r"""^[^=]*=\s*+\[?+\s*+(?!true|false|[\d-]+\s*$)[^"'{]""": 'Text needs "quotes".',
    r"^\s*\[+\s*(?:source|egress)\s*\]": "Each source or exit starts with double brackets, like [[source]].",
}


def read(path: Path) -> tuple[str, dict[str, Any]]:
    """The file's text and its keys."""
    try:
        with path.open("rb") as file:
            saved = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise JobError(
            f"Cannot read the job file {path}: {error.strerror}. Check the path, or run: mannerly init"
        ) from None
    if len(saved) > LARGEST_FILE:
        raise JobError(
            f"{path} is over {LARGEST_FILE // 10**6} MB, too large for a job file. "
            'Put a long list of URLs in a file of its own: urls = "list.txt"'
        )
    try:
        text = decode_saved(saved)
        if line := _undecoded_line(text):
            raise JobError(
                f"{path}, line {line}: the file is not in UTF-8, so this line's letters are uncertain. "
                "Save it again as UTF-8."
            )
        if _LONG_KEY.search(text):
            raise ValueError(f"a key has more than {MOST_KEY_PARTS} parts")
        return text, tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise JobError(_syntax_mistake(path, text, str(error))) from None
    except RecursionError:
        raise JobError(f"{path} nests too deeply to be a job file. Check its brackets.") from None
    except ValueError as error:
        raise JobError(f"{path} is not a job file: {error}") from None


def line_of(path: KeyPath, text: str) -> int | None:
    """The line that sets the key at `path`, or else the nearest table around it."""
    longest, offset = 0, None
    for defined, start in _definitions(text):
        length = min(len(defined), len(path))
        if length > longest and defined[:length] == path[:length]:
            longest, offset = length, start
    return None if offset is None else text.count("\n", 0, offset) + 1


def _definitions(text: str) -> Iterator[tuple[KeyPath, int]]:
    table: KeyPath = ()
    seen: Counter[str] = Counter()
    for statement in _STATEMENT.finditer(text):
        parts = [
            part.strip("\"'") for part in re.findall(_PART, statement["table"] or statement["key"] or "")
        ]
        if statement["table"]:
            first, *rest = parts
            seen[first] += statement["brackets"] == "[[" and not rest
            listed = seen[first] or first in ("source", "egress")
            table = (first, max(seen[first] - 1, 0), *rest) if listed else (first, *rest)
            yield table, statement.start()
        elif parts:
            yield (*table, *parts), statement.start()


def _undecoded_line(text: str) -> int | None:
    """The first line that is not UTF-8 outside a comment. A job has too few letters to guess a code page."""
    if not UNDECODED.search(text):
        return None
    bare = _STATEMENT.sub(lambda found: "" if found[0].startswith("#") else found[0], text)
    return next((number for number, line in enumerate(bare.split("\n"), 1) if UNDECODED.search(line)), None)


def _syntax_mistake(path: Path, text: str, complaint: str) -> str:
    """The line itself is not shown, since it may hold a secret."""
    lines = text.rstrip().split("\n")
    reason, _, position = complaint.rpartition(" (at ")
    number = int(found[1]) if (found := re.match(r"line (\d+)", position)) else len(lines)
    line = "".join(lines[number - 1 : number])[:1000]
    if reason.startswith("Cannot overwrite") and "=" in line:
        hint = "The key is set twice; keep one."
    else:
        hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, line)), "")
    return f"{path}, line {number}: not valid TOML ({reason}). {hint}".rstrip()
