"""What a user says of who is who. It overrides the tracker's own naming."""

from collections.abc import Callable

import numpy as np

from rtsep.engine.stream import Stream
from rtsep.errors import InputError
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.speakers.slot import Slot
from rtsep.voices.enrolment import MIN_ADDED_SECONDS, MIN_SPEECH_SECONDS, whole_voice
from rtsep.voices.store import check_name
from rtsep.voices.voice import OTHERS, Voice


def heard_voice(stream: Stream, talker: str, name: str, base: Voice | None) -> Callable[[], Voice]:
    frames, name = [frame for slot in _slots(stream, talker) for frame in slot.solo.frames], check_name(name)
    seconds, needed = len(frames) / HOPS_PER_SECOND, MIN_ADDED_SECONDS if base else MIN_SPEECH_SECONDS
    if seconds < needed:
        raise InputError(f"{talker} has spoken alone for {int(seconds)} s, and a voice needs at least {needed:.0f} s")
    return lambda: whole_voice(name, np.array(frames, np.float32), seconds, base)


def rename(stream: Stream, old: str, new: str) -> Callable[[], None]:
    new, before = check_name(new), [(slot, slot.told) for slot in _slots(stream, old)]
    for slot, _ in before:
        slot.told, slot.refused = new, slot.refused - {new}
    stream.offer(stream.model)

    def undo() -> None:
        for slot, told in before:
            slot.current.told, slot.current.refused = told, slot.current.refused | {new}
        stream.offer(stream.model)

    return undo


def forget(stream: Stream, name: str) -> None:
    for slot in stream.slots_called(name):
        stream.names.forget(slot)
        slot.forget()
    stream.offer(stream.model)


def _slots(stream: Stream, name: str) -> list[Slot]:
    if stream.model.fixed or stream.model.settings.plain or name == OTHERS:
        raise InputError(f"{name} cannot be given a name: that needs --guests")
    if not (slots := stream.slots_called(name)):
        raise InputError(f"nobody called {name} has been heard")
    return slots
