"""Whether a job is complete and why not, as every command words it."""

import shlex
from collections.abc import Iterable

from mannerly.cli import terminal
from mannerly.cli.options import store_to_name
from mannerly.status.problem import Problem
from mannerly.text import counted


def verdict(rows: int | None, *, complete: bool, instead: str | None = None) -> str:
    """Such as "Complete: 3 rows". `instead` is the word for a run that has not come to its end."""
    word = instead or ("Complete" if complete else "Incomplete")
    return word if rows is None else f"{word}: {counted(rows, 'row')}"


def store_flag(place: str) -> str:
    """What to add to a suggested command, so that it finds the same store."""
    return f" --store {shlex.quote(store)}" if (store := store_to_name(place)) else ""


def show_problems(problems: Iterable[Problem], suffix: str, *, data: bool = False) -> None:
    """`suffix` is added to each suggested command."""
    for problem in problems:
        terminal.say(f"\n{problem.message}", "bold", data=data)
        lines = (*problem.examples, _with_store(problem.advice, suffix))
        terminal.say("\n".join(f"  {line}" for line in lines), data=data)


def _with_store(advice: str, suffix: str) -> str:
    pieces = advice.split("`")
    return "`".join(piece + suffix if piece.startswith("mannerly ") else piece for piece in pieces)
