"""Regular expressions that are compiled when first used. Large ones would slow the start of every command."""

import re
from typing import cast


class _Uncompiled:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> object:
        found = getattr(re.compile(*self._arguments), name)
        setattr(self, name, found)  # so that later calls go straight to it
        return found


def lazy_regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """It has a pattern's methods, but the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Uncompiled(source, flags))
