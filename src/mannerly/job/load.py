"""Jobs from a file and from flat keys, which is how flags and keyword arguments come."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mannerly.errors import JobError
from mannerly.job import toml_file
from mannerly.job.extract import Extract, parse_field_flag
from mannerly.job.mistakes import Origin, keys_of, nearest
from mannerly.job.root import Job
from mannerly.job.source import Source
from mannerly.job.toml_file import KeyPath

_FLAGS = {"start": "URL", "fields": "--field", "addresses": "--address"}


def load_job(path: str | os.PathLike[str], *, as_flags: bool = False, **overrides: Any) -> Job:
    """The job in a TOML file. An override of a source's key applies to every source."""
    file = Path(path)
    text, keys = toml_file.read(file)
    keys.setdefault("name", file.stem)
    if isinstance(store := keys.get("store"), str) and store.strip() and "://" not in store:
        keys["store"] = str(file.parent.absolute() / os.path.expanduser(store))  # noqa: PTH111 (never raises)
    given = _overlay(keys, overrides, as_flags)
    job = Job.checked(keys, Origin(str(file), text, given), folder=file.parent)
    if not job.source:
        raise JobError(f'{file} has no source. Add a line [[source]], and under it start = "https://..."')
    return job


def make_job(start: str | Sequence[str] = (), *, as_flags: bool = False, **keys: Any) -> Job:
    """A job of one source, from the keys of the job, of its source and of its extract table, side by side."""
    tables: dict[str, Any] = {"source": [{}]}
    given = _overlay(tables, {"start": start, **keys}, as_flags)
    if as_flags and not start and not keys.get("urls"):
        raise JobError("Nothing to collect. Give a URL, a job file, or --urls FILE.")
    return Job.checked(tables, Origin(given=given))


def sourceless_job(**flags: Any) -> Job:
    """Only who is asking, from flags that are top-level keys."""
    tables: dict[str, Any] = {}
    given = _overlay(tables, flags, as_flags=True)
    return Job.checked(tables, Origin(given=given))


def _overlay(tables: dict[str, Any], flat: Mapping[str, Any], as_flags: bool) -> dict[KeyPath, str]:
    """Put each flat key into the table that has it, and return the caller's name for each place."""
    given: dict[KeyPath, str] = {}
    for key, value in sorted(flat.items(), key=lambda item: item[0] not in ("source", "extract")):
        is_empty_body = key in ("json", "form") and value == {}
        if value is None or (isinstance(value, list | tuple | dict) and not value and not is_empty_body):
            continue
        name = _FLAGS.get(key, f"--{key.replace('_', '-')}") if as_flags else key
        if key in Job.model_fields:
            tables[key], given[key,] = value, name
            continue
        if key not in keys_of(Source) and key not in Extract.model_fields:
            close = nearest(key, [*Job.model_fields, *keys_of(Source), *Extract.model_fields])
            raise JobError(f"{name}: unknown key" + (f'; did you mean "{close}"?' if close else ""))
        if key == "urls" and isinstance(value, str | Path) and value != "-" and "://" not in str(value):
            value = str(Path(os.path.expanduser(value)).absolute())  # noqa: PTH111 (never raises)
        for index, source in enumerate(_sources(tables)):
            for path in _put(source, key, value):
                given["source", index, *path] = " ".join([name, *path[2:]])
    return given


def _put(source: object, key: str, value: object) -> list[tuple[str, ...]]:
    """Set a key in one source. A table that is none is left for validation to explain."""
    if not isinstance(source, dict):
        return []
    if key in keys_of(Source):
        source[key] = value
        return [(key,)]
    extract = source["extract"] = _editable(source.get("extract", {}))
    if not isinstance(extract, dict):
        return []
    if key == "fields":
        value = _named_fields(value)
        if isinstance(value, dict) and isinstance(before := extract.get(key, {}), dict):
            extract[key] = before | value
            return [("extract", key, str(name)) for name in value]
    extract[key] = value
    return [("extract", key)]


def _sources(tables: dict[str, Any]) -> list[object]:
    sources = tables.get("source", [])
    listed = [_editable(source) for source in (sources if isinstance(sources, list | tuple) else [sources])]
    tables["source"] = listed
    return listed


def _editable(table: object) -> object:
    """A copy, so that the caller's own tables stay as they are."""
    if isinstance(table, BaseModel):
        return table.model_dump(mode="json", exclude_none=True)
    return dict(table) if isinstance(table, dict) else table


def _named_fields(fields: object) -> object:
    flags = [fields] if isinstance(fields, str) else fields
    if not isinstance(flags, list | tuple) or not all(isinstance(flag, str) for flag in flags):
        return fields
    named = {}
    for name, definition in map(parse_field_flag, flags):
        if name in named:
            raise JobError(f"--field {name!r} is given twice; give each field a name of its own")
        named[name] = definition
    return named
