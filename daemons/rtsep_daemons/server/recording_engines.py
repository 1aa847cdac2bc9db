"""Engines for sound that has all come, and so can be heard more than once."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rtsep.app.pipeline import run_to_end
from rtsep.engine.engine import Engine
from rtsep.engine.settings import Settings
from rtsep.engine.two_pass import Reader, TwoPassEngine
from rtsep.events import Audio
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.voices.enrolment import speech_frames
from rtsep.voices.voice import OTHERS, Voice
from rtsep.voices.voiceprints import excerpt_of, voiceprint_of

_LEAST_HOPS = HOPS_PER_SECOND / 2


def recording_engine(voices: Mapping[str, Voice], talkers: Sequence[str], settings: Settings, read: Reader) -> Engine:
    return Engine(voices, talkers, settings) if settings.plain else TwoPassEngine(voices, talkers, settings, read)


def household_engine(voices: Mapping[str, Voice], household: Sequence[str], settings: Settings, read: Reader) -> Engine:
    """It has room for strangers: two who are named would otherwise share out a television between them.

    Only one person who is named alone gets the benefit of the doubt, which a command of a few words needs. So of a
    household, only those are named who spoke, or else the one who most likely did.
    """
    if len(household) > 1:
        solo_hops = _solo_hops(recording_engine(voices, [*household, OTHERS], settings, read), read)
        spoke = [name for name in household if solo_hops[name] >= _LEAST_HOPS]
        household = spoke or [_most_alike(voices, household, read)]
    return recording_engine(voices, [*household, OTHERS] if household else [], settings, read)


def _solo_hops(engine: Engine, read: Reader) -> Counter[str]:
    speaking = defaultdict(list)
    for event in run_to_end(engine, read()):
        if isinstance(event, Audio) and event.active:
            speaking[event.start_sample].append(event.talker)
    return Counter(talkers[0] for talkers in speaking.values() if len(talkers) == 1)


def _most_alike(voices: Mapping[str, Voice], names: Sequence[str], read: Reader) -> str:
    frames, _ = speech_frames([np.concatenate([*read()])])
    if len(frames) < _LEAST_HOPS:
        return names[0]
    heard = excerpt_of(frames).voiceprints[0]
    return max(names, key=lambda name: voiceprint_of(voices[name]) @ heard)
