"""A job and a run's settings, from the arguments of a command or of `crawl()`."""

import os
from collections.abc import Sequence
from typing import Any

from mannerly import units
from mannerly.errors import UsageError
from mannerly.gate.settings import Settings
from mannerly.job import Job, load_job, make_job
from mannerly.parse.warc import is_list_name, is_warc_name
from mannerly.store.opening import Place

JobLike = Job | Place | Sequence[str]


def job_from(what: JobLike, keys: dict[str, Any], *, as_flags: bool = False) -> Job:
    if isinstance(what, Job):
        if keys:
            raise UsageError(f"A Job is complete as it is. Set {', '.join(keys)} in the Job itself.")
        return what
    given = [os.fspath(what)] if isinstance(what, str | os.PathLike) else list(what)
    if given and all(is_warc_name(text) or is_list_name(text) for text in given):
        keys = {"kind": "warc"} | keys
    if not any(text.lower().endswith(".toml") and "://" not in text for text in given):
        return make_job(given, as_flags=as_flags, **keys)
    if len(given) > 1:
        raise UsageError("Give one job file, or URLs, but not both.")
    return load_job(given[0], as_flags=as_flags, **keys)


def settings_from(keys: dict[str, Any]) -> Settings:
    """Take the run's own keys out of `keys`. Durations are seconds, or text like "5m"."""
    given = {name: value for name in Settings.__slots__ if (value := keys.pop(name, None)) is not None}
    for name, value in given.items():
        try:
            if name in ("revisit", "max_wait", "max_time"):
                given[name] = units.parse_duration(value if isinstance(value, str) else f"{value:f}")
            elif name == "tolerate" and isinstance(value, str):
                given[name] = units.parse_share(value)
        except (ValueError, TypeError) as error:
            raise UsageError(f"{name.replace('_', '-')}: {error}.") from None
    return Settings(**given)
