"""The TDM Reservation Protocol. The document overrides the header, and the header the file."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mannerly.model import Headers, Purpose
from mannerly.rules.rights.verdict import NO_PURPOSE, Signal
from mannerly.rules.robots.patterns import Pattern
from mannerly.text import quotable

MAX_BYTES = 1024 * 1024

_MINING = frozenset({Purpose.TRAIN, Purpose.EVAL, Purpose.RAG})
_FILE = "tdmrep.json"
_RESERVES = re.compile(r"tdm-reservation\W{1,20}1")


@dataclass(frozen=True, slots=True)
class TdmRep:
    """A site's /.well-known/tdmrep.json."""

    rules: tuple[tuple[Pattern, Signal | None], ...] = ()

    @classmethod
    def parse(cls, body: bytes) -> "TdmRep":
        """Read any bytes. What is not such a file reserves nothing, and one that cannot be read, all."""
        text = body[:MAX_BYTES].decode(json.detect_encoding(body), "replace")
        if len(body) >= MAX_BYTES:  # a download is cut there
            return cls._unread("too large to read") if "tdm-reservation" in text else cls()
        try:
            entries = json.loads(text)
        except (ValueError, RecursionError):
            is_meant = text.lstrip().startswith(("[", "{")) and _RESERVES.search(text)
            return cls._unread("broken JSON") if is_meant else cls()
        rules = []
        for entry in entries if isinstance(entries, list) else [entries]:
            if isinstance(entry, dict) and isinstance(location := entry.get("location"), str):
                value, policy = entry.get("tdm-reservation"), entry.get("tdm-policy")
                signal = _signal(_FILE, [value], [policy], scope=f" for {location}")
                rules.append((Pattern.of_location(location), signal))
        return cls(tuple(rules))

    @classmethod
    def _unread(cls, why: str) -> "TdmRep":
        return cls(((Pattern.parse("/"), Signal(_FILE, f"{why}, so taken as reserved", _MINING)),))

    def signal(self, target: str) -> Signal | None:
        """The first match decides, not the longest."""
        return next((signal for pattern, signal in self.rules if pattern.matches(target)), None)


def reservation(headers: Headers | None, metas: Sequence[tuple[str, str]]) -> Signal | None:
    """What a response says for itself."""

    def meta(wanted: str) -> list[str]:
        return [content for name, content in metas if name == wanted]

    def header(name: str) -> list[str]:
        return list(headers.getall(name, ())) if headers else []

    policies = meta("tdm-policy") + header("tdm-policy")
    in_header = [value for line in header("tdm-reservation") for value in line.split(",")]
    in_document = _signal("meta tag", meta("tdm-reservation"), policies)
    return in_document or _signal("response header", in_header, policies)


def reservation_in_file(rights: Sequence[tuple[str, str]]) -> Signal | None:
    """What a PDF file's metadata says."""
    values, policies = (
        [value for name, value in rights if name == f"tdm-{key}"] for key in ("reservation", "policy")
    )
    return _signal("PDF metadata", values, policies)


def _signal(
    where: str, values: Iterable[object], policies: Iterable[object], scope: str = ""
) -> Signal | None:
    """Anything but 0 and 1 leaves the reservation unset. Where both stand in one place, 1 holds."""
    said = {str(value).strip() for value in values if isinstance(value, str | int)} & {"0", "1"}
    if not said:
        return None
    terms = next((f" (policy: {policy})" for policy in policies if isinstance(policy, str) and policy), "")
    text = quotable(f"tdm-reservation: {max(said)}{scope}{terms}")
    return Signal(where, text, _MINING if "1" in said else NO_PURPOSE)
