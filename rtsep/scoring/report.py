"""Error counts of several talkers or recordings, as lines to read and as figures for a program."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rtsep.errors import InputError

# The first entry is the size of the reference, and the others are the kinds of error.
Counts = Mapping[str, float]


class Report(NamedTuple):
    text: str
    figures: dict[str, Any]


def error_report(measure: str, parts: Mapping[str, Counts], *, itemised: bool, preamble: str = "") -> Report:
    """The total is all errors over all of the reference, and not a mean of the parts' rates."""
    kinds = list(next(iter(parts.values()), ["words"]))
    total = {kind: sum(counts[kind] for counts in parts.values()) for kind in kinds}
    if not total[kinds[0]]:
        raise InputError(f"the reference has no {kinds[0].removesuffix('_seconds')}")
    lines = [f"{name}: {_line(measure, counts)}" for name, counts in parts.items() if itemised]
    listed = {"parts": {name: _figures(measure, counts) for name, counts in parts.items()}} if itemised else {}
    return Report(preamble + "\n".join([*lines, _line(measure, total)]), _figures(measure, total) | listed)


def _percent(counts: Counts) -> float | None:
    size, *errors = counts.values()
    return 100 * sum(errors) / size if size else None


def _figures(measure: str, counts: Counts) -> dict[str, Any]:
    return {f"{measure.lower()}_percent": _percent(counts), **counts}


def _line(measure: str, counts: Counts) -> str:
    percent = _percent(counts)
    amounts = (
        f"{kind.removesuffix('_seconds').replace('_', ' ')} {each:.2f} s" if "_seconds" in kind else f"{kind} {each}"
        for kind, each in counts.items()
    )
    return f"{measure} {'undefined' if percent is None else f'{percent:.2f}%'} ({', '.join(amounts)})"
