"""Sounds that follow one another, joined into one: Whisper errs far less when it hears an utterance's neighbours."""

import bisect
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtsep.events import Word
from rtsep.signal.framing import RATE
from rtsep.text.language import Language
from rtsep.text.piece import Piece, Sound
from rtsep.text.recogniser import Passage, Recogniser

LONGEST_SAMPLES = 30 * RATE
_PAUSE_SAMPLES = RATE // 5  # the most that is put between two sounds, which bring silent edges of their own
_WORD_SAMPLES = RATE  # a word is timed from the end of the last, even if Whisper passed over speech between them


def runs(sounds: Sequence[Sound], *, adding: bool) -> list[Sound]:
    """Those that touch become one, in order of time. Unless `adding`, they are the same sound where they meet."""
    made: list[Sound] = []
    for sound in sorted(sounds, key=lambda each: each.start_sample):
        if not made or sound.start_sample >= made[-1].end_sample:
            made.append(sound)
            continue
        start_sample, earlier = made.pop()
        at = sound.start_sample - start_sample
        samples = np.pad(earlier, (0, max(at + len(sound.samples) - len(earlier), 0)))
        shared = samples[at : at + len(sound.samples)]
        shared[:] = sound.samples + shared * adding
        made.append(Sound(start_sample, samples))
    return made


def length(sounds: Sequence[Sound]) -> int:
    """Of the lane that they would make."""
    total, end_sample = 0, min(sound.start_sample for sound in sounds)
    for sound in sorted(sounds, key=lambda each: each.start_sample):
        total += max(min(sound.start_sample - end_sample, _PAUSE_SAMPLES) + len(sound.samples), 0)
        end_sample = max(end_sample, sound.end_sample)
    return total


def company(pieces: Sequence[Piece], others: Sequence[Piece], most_samples: int, reach_samples: int) -> list[Piece]:
    """As much of each of the `others` as fits in the lane beside them, and lies within reach."""
    first = min(each.room.start_sample for each in pieces) - reach_samples
    end = max(each.room.end_sample for each in pieces) + reach_samples
    found: list[Piece] = []
    for other in others:
        sounds = [each.room for each in (*pieces, *found)]
        spare = most_samples - length(sounds) - _PAUSE_SAMPLES
        spare *= spare >= RATE // 2
        start_sample = min(*(each.start_sample for each in sounds), other.room.end_sample) - spare
        end_sample = max(*(each.end_sample for each in sounds), other.room.start_sample) + spare
        found += filter(None, [other.within(max(start_sample, first), min(end_sample, end))])
    return found


def words_of(
    sounds: Sequence[Sound],
    language: Language,
    recogniser: Recogniser,
    *,
    hurried: bool = False,
    separated: bool = True,
) -> list[Word]:
    """One pass over `runs`. The words have their true times."""
    parts, starts = [], [0]
    for sound, following in zip(sounds, [*sounds[1:], None], strict=True):
        pause = min(following.start_sample - sound.end_sample, _PAUSE_SAMPLES) if following else 0
        parts.append(np.pad(sound.samples, (0, pause)))
        starts.append(starts[-1] + len(parts[-1]))
    passage, words = Passage(np.concatenate(parts), 0, 0, language, separated=separated), []
    for word in recogniser.final_words(passage, hurried=hurried):
        place = bisect.bisect(starts, word.end_sample - _PAUSE_SAMPLES // 4, 1, len(sounds)) - 1
        words.append(_moved(word, sounds[place], starts[place]))
    return words


def _moved(word: Word, sound: Sound, lane_sample: int) -> Word:
    first, end, shift = sound.start_sample, sound.end_sample, sound.start_sample - lane_sample
    start_sample = min(max(word.start_sample + shift, word.end_sample + shift - _WORD_SAMPLES, first), end - 1)
    return replace(word, start_sample=start_sample, end_sample=min(max(word.end_sample + shift, start_sample + 1), end))
