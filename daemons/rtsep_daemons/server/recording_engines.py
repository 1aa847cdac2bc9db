"""Engines for sound that has all come, and so can be heard more than once."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from rtsep.app.pipeline import Pipeline
from rtsep.engine.engine import Engine
from rtsep.engine.hindsight import HindsightEngine, Reader
from rtsep.engine.settings import Settings
from rtsep.events import Audio
from rtsep.voices.voice import OTHERS, Voice

# A word, and a few words: a second member of the household has to be heard alone.
_LEAST_HOPS, _LEAST_SOLO_HOPS = 20, 40


def household_engine(voices: Mapping[str, Voice], household: Sequence[str], settings: Settings, read: Reader) -> Engine:
    """It first finds who of the household spoke, if anyone did, and then keeps those apart from strangers.

    A seat of their own separates them better, but if they were silent it would let a television through. Among guests
    nobody keeps a seat.
    """
    if not household:
        return HindsightEngine(voices, (), settings, read)
    voices = {name: voices[name] for name in household}
    among_guests = partial(HindsightEngine, voices, household, replace(settings, guests=not settings.plain), read)
    speaking = _speaking(among_guests(), read)
    if len({name for talkers in speaking for name in talkers}) == 1:  # or a stranger's seat would take some of it
        return among_guests()
    hops = Counter(name for talkers in speaking for name in talkers if name in household)
    solo_hops = Counter(talkers[0] for talkers in speaking if len(talkers) == 1)
    spoke = [name for name in household if solo_hops[name] >= _LEAST_SOLO_HOPS]
    spoke = spoke or [name for name, count in hops.most_common(1) if count >= _LEAST_HOPS]
    return HindsightEngine(voices, [*spoke, OTHERS] if spoke else (), settings, read)


def _speaking(engine: Engine, read: Reader) -> list[list[str]]:
    """Who is active, for each hop in which anyone is."""
    speaking = defaultdict(list)
    for event in Pipeline(engine).run(read()):
        if isinstance(event, Audio) and event.active:
            speaking[event.start_sample].append(event.talker)
    return list(speaking.values())
