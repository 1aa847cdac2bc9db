"""What the engine and the recognisers give out. Sample counts are at 16 kHz from the start of the stream."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rtsep.arrays import Floats

# Chinese and Japanese, with their punctuation: scripts that put no spaces between words.
UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff]"


MAX_PEOPLE = 32
NOBODY = -1
UNPUBLISHED = ""  # the name of a stranger on a call where only the owner is wanted


class Turn(NamedTuple):
    """A stretch of one person's speech. People are numbered, since their names may change.

    The person is NOBODY where the diariser hears speech and cannot say whose.
    """

    person: int
    start_sample: int
    end_sample: int


@dataclass(frozen=True)
class Audio:
    """One hop of one talker's stream. `active` says whether that talker is speaking in it.

    `probability` is how likely it is that the speech of an active hop is theirs, as far as the engine says.
    """

    talker: str
    start_sample: int
    samples: Floats
    active: bool
    probability: float = 1.0


@dataclass(frozen=True)
class Speakers:
    """Who is present (`posterior`), who is speaking (`active`), and the level of each talker's speech in dBFS.

    `remote` holds the talkers who are heard in the playback, and not at a microphone.
    """

    start_sample: int
    posterior: dict[str, float]
    active: tuple[str, ...]
    gain_db: dict[str, float]
    remote: tuple[str, ...] = ()


@dataclass(frozen=True)
class TurnEvent:
    """A person has started to speak, or has `finished`. Both events of a turn have its number, `turn`.

    The speech began at `start_sample`, and so far reaches to `end_sample`.
    """

    talker: str
    turn: int
    finished: bool
    start_sample: int
    end_sample: int


@dataclass(frozen=True)
class Word:
    """One recognised word, with a confidence from 0 to 1."""

    word: str
    start_sample: int
    end_sample: int
    confidence: float


@dataclass(frozen=True)
class Transcript:
    """An utterance so far. Later partials keep its first `stable_words` words; a final replaces them all.

    `language` is a code such as "en", or empty if the recogniser cannot tell. A `remote` one was heard in the playback.
    """

    talker: str
    utterance: int
    final: bool
    words: tuple[Word, ...]
    stable_words: int
    start_sample: int
    end_sample: int
    language: str = ""
    remote: bool = False

    @property
    def text(self) -> str:
        return joined(self.words)


def joined(words: Iterable[Word]) -> str:
    """With a space between words, in scripts that have them."""
    lines = "\n".join(word.word for word in words)
    return re.sub(f"(?<={UNSPACED})\n|\n(?={UNSPACED})", "", lines).replace("\n", " ")


class Hop(NamedTuple):
    """What a transcript needs of one hop. `streams` is filled only while more than one of them has sound."""

    start_sample: int
    microphone: Floats
    speaking: Mapping[int, str]  # by the engine's first guess: each person, with their name
    streams: Mapping[str, Floats]
    source: int = 0  # which of several microphones, or the playback

    @property
    def end_sample(self) -> int:
        return self.start_sample + len(self.microphone)


class Mended(NamedTuple):
    """An overlap that has been parted again, with hindsight. Its `streams` replace all that were given out for it."""

    start_sample: int
    streams: Mapping[str, Floats]


class Turns(NamedTuple):
    """The diariser has heard up to `end_sample`. Its `turns` replace all that began from `start_sample` on."""

    start_sample: int
    end_sample: int
    turns: tuple[Turn, ...]
    names: Mapping[int, str]  # those that have changed
    by_user: bool = False  # who then tells the subscribers in another way
    source: int = 0


class Revision(NamedTuple):
    """`parts` replace the final of that `talker` and `utterance`. Their names were right at `as_of_sample`."""

    talker: str
    utterance: int
    number: int
    as_of_sample: int
    parts: tuple[Transcript, ...]


class Gap(NamedTuple):
    """Sound that was not transcribed."""

    start_sample: int
    end_sample: int
    cause: str  # "input", "text" or "pause"


Event = Audio | Speakers | Transcript
