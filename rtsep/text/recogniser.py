"""What the transcriber asks of a speech model, whichever kind it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from rtsep.arrays import Floats
from rtsep.events import Word
from rtsep.signal.framing import RATE
from rtsep.text.language import Language
from rtsep.text.spelling import Writer

# The sound that a model hears again before the first word that is sought.
CONTEXT_SAMPLES = RATE * 6 // 5


@dataclass(frozen=True)
class Passage:
    """One talker's `samples`, which begin at `first_sample`. The words from `start_sample` on are sought.

    `history` is the words before those. `memo` lasts while the sound only grows, for work that can be kept.
    """

    samples: Floats
    first_sample: int
    start_sample: int
    language: Language
    history: Sequence[Word] = ()
    memo: dict[str, Floats] = field(default_factory=dict)
    separated: bool = True  # or else it is the room's whole sound
    talkers: Sequence[str] = ()  # the names of the people present
    guess: Sequence[Word] = ()  # what the last partial had from `start_sample` on
    microphone: Floats | None = None  # what the `samples` were parted from, where others spoke too

    def between(self, start_sample: int, end_sample: int) -> "Passage":
        """With only that much of the sound."""
        kept = slice(start_sample - self.first_sample, end_sample - self.first_sample)
        return replace(
            self,
            samples=self.samples[kept],
            first_sample=start_sample,
            start_sample=max(self.start_sample, start_sample),
            microphone=None if self.microphone is None else self.microphone[kept],
        )


class Recogniser(Protocol):
    """It keeps nothing between calls, so that many transcribers can share one."""

    writer: Writer
    language: str  # a code, "auto", or empty if it is to be found or cannot be
    languages: tuple[str, ...]  # all that it has, as far as it says
    punctuates: bool

    def partial_words(self, passages: Sequence[Passage]) -> list[list[Word]]:
        """Quickly, for each of several talkers who are still speaking."""

    def final_words(self, passage: Passage, *, hurried: bool) -> list[Word]:
        """As well as it can, or if `hurried`, as fast."""
