"""Runs the engine and a transcriber together over a whole recording."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rtsep.arrays import Floats
from rtsep.events import Audio, Event

if TYPE_CHECKING:
    from rtsep.engine.engine import Engine
    from rtsep.text.transcriber import Transcriber


def run_to_end(engine: "Engine", blocks: Iterable[Floats], transcriber: "Transcriber | None" = None) -> Iterator[Event]:
    """Every event, with each transcript after the audio that completed it. Both are flushed at the end."""
    for block in blocks:
        yield from with_text(engine.push(block), transcriber)
    yield from with_text(engine.flush(), transcriber)
    if transcriber:
        yield from transcriber.flush()


def with_text(events: Iterable[Event], transcriber: "Transcriber | None") -> Iterator[Event]:
    for event in events:
        yield event
        if transcriber and isinstance(event, Audio):
            yield from transcriber.push(event)
