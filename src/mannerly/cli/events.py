"""Standard error where a program reads it: plain lines, or JSON Lines with `--log-format json`."""

import json
import sys
import time

_is_on = False


def choose(*, as_json: bool) -> None:
    global _is_on
    _is_on = as_json


def are_wanted() -> bool:
    return _is_on


def emit(event: str, message: str, *, level: str = "info", **facts: object) -> None:
    from mannerly.units import iso_time

    line = {"at": iso_time(time.time()), "level": level, "event": event, "message": message, **facts}
    write(json.dumps(line))


def write(line: str) -> None:
    sys.stderr.write(f"{line}\n")
