"""`--log-format json`: progress and messages as JSON Lines on standard error."""

import json
import sys
import time

_is_on = False


def set_on(is_on: bool) -> None:
    global _is_on
    _is_on = is_on


def is_on() -> bool:
    return _is_on


def emit(event: str, message: str, *, level: str = "info", **facts: object) -> None:
    from mannerly.units import iso_time

    line = {"at": iso_time(time.time()), "level": level, "event": event, "message": message, **facts}
    sys.stderr.write(f"{json.dumps(line)}\n")
