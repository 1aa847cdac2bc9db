"""Follows the renamings that the daemon announces on `names/`."""

import re
from collections.abc import Iterable
from typing import Any

# `old`, `new` and `end`, as on the wire.
Renaming = dict[str, Any]


def is_guest(name: str) -> bool:
    return bool(re.fullmatch(r"guest-[0-9]+", name))


def renamed(talker: str, start_sample: int, renamings: Iterable[Renaming]) -> str:
    """Today's name for what was published under `talker` at that time."""
    for renaming in renamings:
        if talker == renaming["old"] and start_sample < renaming["end"]:
            talker = renaming["new"]
    return talker
