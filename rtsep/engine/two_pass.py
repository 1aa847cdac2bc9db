"""The engine for a recording that can be read again: everyone is known from their first word."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.engine.engine import Engine
from rtsep.engine.model import Model
from rtsep.engine.settings import Settings
from rtsep.engine.stream import Stream
from rtsep.errors import InputError
from rtsep.signal.front_end import Frame, FrontEnd
from rtsep.signal.level import speech_level
from rtsep.signal.transform import Analyser
from rtsep.speakers.clustering import BLOCK_STEPS, Blocks, floor_holders
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.evidence import signature_fits
from rtsep.speakers.foreseen import ForeseenTracker, turns_of
from rtsep.speakers.learner import FIRST_HOPS, MOST_HOPS, learned_voice
from rtsep.speakers.local_print import SIZE, VOICE, local_print
from rtsep.speakers.people import People, add_fits
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SHORTLIST
from rtsep.voiceprint.network import VoiceprintStream, unit
from rtsep.voiceprint.shape import STEP_HOPS
from rtsep.voices.frame_scores import SignatureScores
from rtsep.voices.voice import OTHERS, Voice

Reader = Callable[[], Iterable[Floats]]


class TwoPassEngine(Engine):
    """Making one reads the recording twice: to find the people, and to learn their voices. Then push it again."""

    def __init__(self, voices: Mapping[str, Voice], talkers: Sequence[str], settings: Settings, read: Reader) -> None:
        if settings.plain:
            raise InputError("the paper's model has one pass: leave out --plain or --two-pass")
        self._read = read
        super().__init__(voices, talkers, settings)

    def _new_stream(self, model: Model) -> Stream:
        blocks, narrow = _blocks(model, self._read)
        enrolled = model.enrolled.for_band(narrow)
        if (holders := floor_holders(blocks, model.tracker_networks)) is None:
            return super()._new_stream(model)
        people, alone = People(enrolled, model.tracker_networks), np.where(blocks.solo > 0.5, holders, -1)
        slots = [people.new_slot() for _ in range(holders.max() + 1)]
        for person, slot in enumerate(slots):
            slot.local_print, slot.steps = (
                (alone == person) @ blocks.vectors,
                BLOCK_STEPS * int(np.sum(alone == person) or 1),
            )
        speech = _solo_speech(model, enrolled, self._read, slots, alone)
        people.introduce(slots)
        for slot in people.heard:
            frames = [frame for each, own in zip(slots, speech, strict=True) if each.current is slot for frame in own]
            if len(frames) >= FIRST_HOPS:
                slot.learned = learned_voice(_levelled(frames), 0, model.enrolled.voices.get(slot.name or ""))
        tracker = ForeseenTracker(enrolled, model.tracker_networks, people, slots, turns_of(holders, blocks.both))
        return Stream(model, self._background, tracker)


def _frames(model: Model, read: Reader) -> Iterator[Frame]:
    """Those that a stream's tracker would be given."""
    analyser, front_end = Analyser(model.windows), FrontEnd(model.windows)
    frames = (front_end.observe(spectrum) for block in read() for spectrum in analyser.push(block))
    return (frame for frame in frames if not frame.quiet)


def _blocks(model: Model, read: Reader) -> tuple[Blocks, bool]:
    """And whether most of the recording has only the telephone's band."""
    stream = VoiceprintStream(model.voiceprint_weights)
    heard = ((frame, stream.hear(frame)) for frame in _frames(model, read))
    steps = (
        np.r_[local_print(frame, step), np.divide(step.counts[1:], BLOCK_STEPS), frame.narrow]
        for frame, step in heard
        if step
    )
    rows = map(sum, zip(*[steps] * BLOCK_STEPS, strict=False))
    table: np.ndarray = np.fromiter(rows, np.dtype((np.float32, SIZE + 3)))
    solo, both, narrow = table[:, SIZE:].T
    return Blocks(table[:, :SIZE], solo, both), bool(2 * narrow.sum() > BLOCK_STEPS * len(table))


def _solo_speech(
    model: Model, enrolled: Enrolled, read: Reader, slots: Sequence[Slot], alone: Indices
) -> list[list[Floats]]:
    """Each slot's first log spectra. Their signatures' margins go into the slots."""
    signatures, speech = SignatureScores(), [list[Floats]() for _ in slots]
    likely = [np.argsort(-enrolled.voiceprints[:-1] @ unit(slot.local_print[VOICE]))[:SHORTLIST] for slot in slots]
    whose = (person for person in alone for _ in range(BLOCK_STEPS * STEP_HOPS))
    for number, person, frame in zip(itertools.count(), whose, _frames(model, read)):
        signatures.push(frame.log_powers, frame.narrow)
        if person < 0 or len(speech[person]) == MOST_HOPS:
            continue
        speech[person].append((frame.log_powers + frame.level_nats).astype(np.float16))
        if frame.loud and number % STEP_HOPS:
            scores = signatures.scores(enrolled.signatures, np.append(likely[person], len(enrolled)))
            fits = signature_fits([*(enrolled.names[row] for row in likely[person]), OTHERS], scores)
            add_fits(slots[person], {name: (fit, 1) for name, fit in fits.items()})
    return speech


def _levelled(frames: list[Floats]) -> Floats:
    spectra = np.array(frames[:MOST_HOPS], np.float32)
    return spectra - np.float32(speech_level(np.exp(spectra).sum(axis=1)))
