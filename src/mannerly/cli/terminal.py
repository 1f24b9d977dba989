"""Printing: data goes to standard output, all else to standard error. No text is ever read as markup."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from mannerly.cli import json_log, streams
from mannerly.text import shortened, visible

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

STYLES = {
    "done": "green",
    "ready": "green",
    "failed": "red",
    "refused": "red",
    "paused": "red",
    "queued": "yellow",
    "backing-off": "yellow",
    "out-of-quota": "yellow",
}

MACHINE_FAILED, BAD_USAGE, INCOMPLETE, INTERRUPTED = 1, 2, 3, 130


def prepare() -> None:
    streams.prepare()
    json_log.set_on(False)
    logging.getLogger("mannerly").addHandler(_notices)


@cache
def console(*, data: bool = False) -> "Console":
    from rich.console import Console

    is_piped = not (sys.stdout if data else sys.stderr).isatty()
    return Console(
        stderr=not data, markup=False, emoji=False, highlight=False, width=400 if is_piped else None
    )


def printable(text: object) -> str:
    """Without the control characters by which a site's text could drive the terminal."""
    return "\n".join(map(visible, str(text).split("\n")))


def styled(text: object, style: str = "") -> "Text":
    from rich.text import Text

    return Text(printable(text), style or STYLES.get(str(text), ""))


def say(text: object = "", style: str = "", *, data: bool = False) -> None:
    if (sys.stdout if data else sys.stderr).isatty():
        console(data=data).print(styled(text, style), soft_wrap=True)
    elif data:
        print(printable(text), flush=True)
    else:
        sys.stderr.write(f"{printable(text)}\n")


def show_error(message: str) -> None:
    if json_log.is_on():
        json_log.emit("error", message, level="error")
    else:
        say(f"Error: {message}", "red")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> "Table":
    """Whole numbers get separators, and their columns are right-aligned."""
    from rich.table import Table

    rows = list(rows)
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
    for index, heading in enumerate(headings):
        is_number = all(isinstance(row[index], int | float) for row in rows)
        grid.add_column(styled(heading), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(styled(f"{one:,}" if isinstance(one, int) else one) for one in row))
    return grid


def cell(value: object, widest: int) -> str:
    """A row's value on one line, for a table."""
    text = " ".join(value.split()) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return shortened(text, widest)


@contextmanager
def spinner(text: str) -> Iterator[None]:
    with console().status(styled(text)):
        yield


def show(grid: "Table", *, data: bool = False) -> None:
    target = console(data=data)
    if target.is_terminal:
        target.print(grid)
        return
    with target.capture() as captured:
        target.print(grid)
    say("\n".join(line.rstrip() for line in captured.get().splitlines()), data=data)


def print_json(values: Iterable[object]) -> None:
    """A line for each. It stops once the pipe is closed, as by `| head`."""
    from mannerly.export.lines import write_jsonl

    sys.stdout.flush()
    write_jsonl(sys.stdout.buffer, takewhile(lambda _: streams.is_output_read(), values))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if json_log.is_on():
            json_log.emit("notice", record.getMessage(), level="warning")
        else:
            say(record.getMessage(), "yellow")


_notices = _Notices(logging.WARNING)
