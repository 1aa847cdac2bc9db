"""From a hop's samples to two talkers' spectra: in one compiled call, or for the paper's other modes in Python."""

import itertools
import operator
from typing import TYPE_CHECKING, Protocol

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.engine.hop import MEMORY, ROW_OF_RING, SEATING, SPARE_ROWS, TABLES, Seating, Tables, hop
from rtsep.engine.model import Model
from rtsep.engine.ring import FrameRing, Row
from rtsep.kernels.held import Held
from rtsep.kernels.linking import unchecked
from rtsep.kernels.records import Record
from rtsep.separation.compiled_bands import new_searches
from rtsep.separation.hints import seat_votes
from rtsep.separation.refiner import refiner
from rtsep.separation.separator import Decision, Separator, mask
from rtsep.signal.framing import SPECTRUM_BINS
from rtsep.signal.front_end import FrontEnd
from rtsep.signal.transform import Analyser
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker, Tracker
from rtsep.voiceprint.network import VoiceprintStream
from rtsep.voices.frame_scores import signature_tables
from rtsep.voices.voice import Voice

if TYPE_CHECKING:
    from rtsep.grammar.listener import GrammarListener

_hop = unchecked(hop)


class Stages(Protocol):
    idle: bool  # while it is set, nothing need be separated

    def seat(self, voices: tuple[Voice, Voice], gains: tuple[Record, Record]) -> None:
        """Sets the two talkers, from the next frame on."""

    def push(self, start_sample: int, samples: Floats, seats: tuple[Slot, Slot], hurried: bool) -> Complexes | None:
        """Adds a row to the ring, and lets the tracker hear it.

        Returns both seats' spectra (2, SPECTRUM_BINS) for the row that is due, unless it was quiet or idle since then.
        """


class CompiledStages:
    """`memory` also holds what was made of the last frame that was separated."""

    refined, idle = True, False

    def __init__(self, model: Model, ring: FrameRing, tracker: SpeakerTracker) -> None:
        self._ring, self._tracker, self._lag_hops = ring, tracker, ring.lag_hops
        memories, rows = MEMORY.array(1), ROW_OF_RING.array(self._lag_hops + SPARE_ROWS)
        self.memory, self._separated = memories[0], memories[0]["separated"]
        self._frames = itertools.cycle([(frame, frame["spectrum"]) for frame in rows["frame"]])
        next(self._frames)  # the first hop is number one
        windows, weights = (model.windows.analysis, model.windows.of_offset), model.voiceprint_weights[:2]
        self._tables = Held(TABLES, Tables(memories, rows, *windows, *weights, refiner.shipped_weights()))
        self._gains: tuple[Record, ...] = None, None

    def seat(self, voices: tuple[Voice, Voice], gains: tuple[Record, Record]) -> None:
        seat_votes(self.memory["votes"], voices, same_people=all(map(operator.is_, gains, self._gains)))
        self._gains, self.memory["searched"] = gains, 0
        searches = new_searches(voices, self._lag_hops)
        self._seating = Held(SEATING, Seating(searches, signature_tables(voices), gains[0].base, gains[1].base))

    def push(self, start_sample: int, samples: Floats, seats: tuple[Slot, Slot], hurried: bool) -> Complexes | None:
        ring, seating, tracker = self._ring, self._seating, self._tracker
        due_seating = ring[0].kept if ring else seating
        quiet, decided = _hop(
            samples, self._tables.words, tracker.tracking.words, seating.words, due_seating.words, hurried,
            self.refined and not hurried, self.idle,
        )  # fmt: skip
        frame, spectrum = next(self._frames)
        ring.append(Row(start_sample, frame, spectrum, quiet, seats, seating))
        if not quiet:
            tracker.follow(start_sample)
        return self._separated if decided else None


class ComposedStages:
    """`decision` is of the last frame that was separated."""

    decision: Decision
    idle = False

    def __init__(self, model: Model, ring: FrameRing, tracker: Tracker, listener: "GrammarListener | None") -> None:
        self._ring, self._tracker, self._listener, settings = ring, tracker, listener, model.settings
        self._analyser, self._front_end = Analyser(model.windows), FrontEnd(model.windows)
        self._voiceprints = None if settings.plain else VoiceprintStream(model.voiceprint_weights)
        self._separator = Separator(settings, listener.seat if listener else None)
        self._refiner = refiner.Refiner() if settings.refined else None
        self.seat = self._separator.seat

    def push(self, start_sample: int, samples: Floats, seats: tuple[Slot, Slot], hurried: bool) -> Complexes | None:
        frame = self._front_end.observe(self._analyser.spectrum(samples))
        self._ring.append(row := Row(start_sample, frame, frame.spectrum, bool(frame.quiet), seats, None))
        if row.quiet:
            return None
        self._tracker.push(start_sample, frame, self._voiceprints.hear(frame) if self._voiceprints else None, hurried)
        levelled = self._separator.level(frame)
        if self._listener:
            self._listener.observe(start_sample, frame, levelled.offsets)
        row.kept, due = self._separator.push(levelled, hurried), self._ring[0]
        if not (due.kept and (decision := self._separator.decide(due.kept))):
            return None
        self.decision = decision
        if self._refiner and not hurried:
            return self._refiner.push(decision, self._tracker.hints, self._ring.spectra())
        mask(decision.masks, due.spectrum, both := np.empty((2, SPECTRUM_BINS), np.complex64))
        return both


def stages_for(model: Model, ring: FrameRing, tracker: Tracker, listener: "GrammarListener | None") -> Stages:
    if model.settings.usual and isinstance(tracker, SpeakerTracker):
        return CompiledStages(model, ring, tracker)
    return ComposedStages(model, ring, tracker, listener)
