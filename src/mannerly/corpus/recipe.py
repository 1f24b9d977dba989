"""What the user asks of a corpus. The same recipe and the same store give the same documents."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from mannerly.corpus.duplicates import LOWEST_SIMILARITY, NEAR
from mannerly.corpus.privacy import KINDS
from mannerly.errors import UsageError
from mannerly.model import Purpose
from mannerly.rules.rights import DEFAULT_LICENSES

FORMATS = ("parquet", "jsonl")
NOTHING = "none"


@dataclass(frozen=True, slots=True)
class Recipe:
    purpose: Purpose
    format: str = FORMATS[0]
    licenses: tuple[str, ...] = DEFAULT_LICENSES
    allow_unknown_license: bool = False
    mask: tuple[str, ...] = KINDS
    quality_filters: bool = True
    offline: bool = False
    similarity: float = NEAR

    @classmethod
    def from_flags(
        cls,
        purpose: str | None,
        *,
        format: str | None,  # noqa: A002
        licenses: list[str] | None,
        mask: list[str] | None,
        similarity: float | None,
        **switches: bool,
    ) -> Self:
        if not purpose:
            raise UsageError(f"Say what the corpus is for: --purpose {'|'.join(Purpose)}.")
        if similarity is not None and not LOWEST_SIMILARITY <= similarity <= 1:
            raise UsageError(
                f"--similarity must be from {LOWEST_SIMILARITY} to 1, like {NEAR}, not {similarity:g}."
            )
        kinds = [_choice("--mask", kind, (*KINDS, NOTHING)) for kind in _listed("--mask", mask or KINDS)]
        return cls(
            purpose=Purpose(_choice("--purpose", purpose, list(Purpose))),
            format=_choice("--format", format or FORMATS[0], FORMATS),
            licenses=_listed("--licenses", licenses or DEFAULT_LICENSES),
            mask=tuple(kind for kind in KINDS if kind in kinds),
            similarity=similarity or NEAR,
            **switches,
        )


def _choice(flag: str, value: str, choices: Collection[str]) -> str:
    if value.lower() not in choices:
        raise UsageError(f"{flag} cannot be {value!r}. Choose from: {', '.join(choices)}.")
    return value.lower()


def _listed(flag: str, values: Iterable[str]) -> tuple[str, ...]:
    """A flag may be repeated, or hold a list with commas."""
    found = tuple(dict.fromkeys(filter(None, (one.strip() for value in values for one in value.split(",")))))
    if not found:
        raise UsageError(f"{flag} is empty. Give it a list with commas, or {NOTHING}.")
    return found
