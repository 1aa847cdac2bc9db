"""All that never changes while sound flows. Any number of streams can share one model."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rtsep.engine.settings import Settings, windows_for
from rtsep.errors import InputError
from rtsep.events import MAX_PEOPLE
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.networks import shipped_networks
from rtsep.voiceprint.network import shipped_weights
from rtsep.voices.voice import OTHERS, Voice

if TYPE_CHECKING:
    from rtsep.grammar.listener import GrammarModel
    from rtsep.voiceprint.speaker_model import SpeakerModel

MAX_VOICES = 1000
_TWINS_COSINES, _MOST_HEDGE = (0.85, 0.95), 0.5  # two different readers reach 0.75


class Model:
    """`talkers` are those who were named, and whose streams are always published. `taken` holds every enrolled name.

    A call is `diarised`. So is any other stream, unless one or two talkers are named.

    Two talkers who sound the same swap streams all the time, unless a grammar holds them. So the `hedge`, a share of
    the sound, is left unseparated.

    One made after an `earlier` keeps the voice of a named talker who is now missing, and reuses what it can.
    """

    def __init__(
        self, voices: Mapping[str, Voice], talkers: Sequence[str], settings: Settings, earlier: "Model | None" = None
    ) -> None:
        self.settings, self.windows = settings, windows_for(settings)
        self.guests: bool = earlier.guests if earlier else settings.guests or not (voices or talkers)
        named = _checked(talkers, {*voices, *(earlier.talkers if earlier else ())})
        self.talkers: tuple[str, ...] = tuple(name for name in named if name != OTHERS or not self.guests)
        if self.guests and settings.plain:
            raise InputError("--plain needs enrolled voices; `rtsep enroll NAME AUDIO` makes one")
        check_count(voices, named)
        kept = earlier.enrolled.voices if earlier else {}
        names = [name for name in named if name != OTHERS] or list(voices)
        chosen = {name: _called(name, voices[name]) if name in voices else kept[name] for name in names}
        # One or two named talkers keep the separator's seats, and nobody else is published.
        self.fixed = 0 < len(named) <= 2 and not self.guests
        self.all_named = bool(named) and not self.guests and OTHERS not in named  # no stranger is expected
        self.among_strangers = self.fixed and len(names) == 1
        call = self.among_strangers and settings.low_latency
        self.diarised = (call or not self.fixed) and not settings.plain
        self.finds_people = self.diarised and not self.fixed  # and publishes whomever it finds
        self.fewest_people, self.most_people = settings.speakers or (1, MAX_PEOPLE)
        self.speaker_model: SpeakerModel | None = earlier.speaker_model if earlier else None
        if self.diarised and not earlier:
            from rtsep.voiceprint.speaker_model import chosen_speaker_model  # ONNX Runtime is slow to load

            self.speaker_model = chosen_speaker_model(settings.speaker_model, fetch=False)
        self.enrolled: Enrolled = Enrolled(
            chosen,
            tuple(names) if self.fixed else (),
            closed=self.fixed and len(names) == 2,
            call=call,
            expected=bool(named),
            model=self.speaker_model,
        )
        cosine = np.dot(*self.enrolled.voiceprints[:2]) if self.enrolled.closed and settings.refined else 0
        self.hedge = float(np.interp(cosine, _TWINS_COSINES, (0, _MOST_HEDGE)))
        self.taken = frozenset(voices)
        self.voiceprint_weights, self.tracker_networks = shipped_weights(), shipped_networks()
        self.grammar: GrammarModel | None = _grammar(settings, chosen, earlier.grammar if earlier else None)

    def adapts(self, narrow: bool) -> bool:
        """Two named talkers have no diariser, and must not learn from a tracker that can hardly tell them apart."""
        are_confused = self.enrolled.closed and (narrow or self.hedge > 0 or self.settings.plain)
        return self.settings.adapt or not (self.settings.grammar or are_confused)


def check_count(voices: Mapping[str, Voice], talkers: Sequence[str]) -> None:
    if (count := len(talkers or voices)) > MAX_VOICES:
        raise InputError(f"cannot look among {count} voices: the limit is {MAX_VOICES}; name the talkers")


def _checked(talkers: Sequence[str], known: set[str]) -> tuple[str, ...]:
    if isinstance(talkers, str):
        raise InputError(f"talkers must be a list of names, such as [{talkers!r}]")
    names = tuple(unicodedata.normalize("NFC", name) for name in talkers)
    if len(set(names)) < len(names) or names == (OTHERS,):
        raise InputError(f"name different talkers, at least one of them enrolled, not {', '.join(names)}")
    for name in names:
        if name != OTHERS and name not in known:
            raise InputError(f"no voice named {name!r}; `rtsep voices` lists them")
    return names


def _called(name: str, voice: Voice) -> Voice:
    """A voice goes by the key that it was given under."""
    return voice if voice.name == name else replace(voice, name=name)


def _grammar(settings: Settings, voices: Mapping[str, Voice], earlier: "GrammarModel | None") -> "GrammarModel | None":
    if not settings.grammar:
        return None
    from rtsep.grammar.listener import GrammarModel  # its kernels and dictionary load only for those who use them

    return GrammarModel(settings.grammar, settings.dynamics == "grammar", voices.values(), earlier)
