"""Shares a frame out among the slots. Doubt decides only which stream the sound is in, never whether it is in one."""

import math
from collections.abc import Mapping

import numpy as np
from numba import float32, float64, types

from rtsep.arrays import Complexes
from rtsep.engine.ring import Row
from rtsep.kernels import SPECTRA, SPECTRUM
from rtsep.kernels.linking import kernel, unchecked
from rtsep.kernels.scratch import scratch
from rtsep.signal.framing import SPECTRUM_BINS
from rtsep.speakers.slot import Floor, Slot

# The second talker is active with a tenth of a frame's power, unless that is 27 dB under the level of the speech.
_ACTIVE_SHARE = 0.1
_ACTIVE_OVER_LEVEL = 2e-3
_LEAD_KEPT = 0.9  # from hop to hop


Routed = tuple[Slot, Complexes, bool]  # a spectrum that is theirs, and whether they are active in it


@unchecked
@kernel(types.UniTuple(float32, 2)(SPECTRUM, SPECTRA, types.intp, float64, float64, float64, SPECTRA), nogil=False)
def _blend(
    mixture: Complexes, separated: Complexes, first: int, share: float, hedge: float, favour: float, both: Complexes
) -> tuple[np.float32, np.float32]:
    """Fills `both` talkers' spectra, beginning with the one in the `first` seat, and returns their powers."""
    kept, powers = np.float32(share * (1 - hedge) * (1 - favour)), scratch((2,), np.float32)
    for talker in range(len(both)):
        seat, power = first ^ talker, np.float32(0)
        mixed = np.float32(share * (hedge / 2 * (1 - favour) + favour * (seat == 0)) + (1 - share) * (talker == 0))
        for k in range(len(mixture)):
            real = mixed * mixture[k].real + kept * separated[seat, k].real
            imaginary = mixed * mixture[k].imag + kept * separated[seat, k].imag
            both[talker, k], power = complex(real, imaginary), power + real * real + imaginary * imaginary
        powers[talker] = power
    return powers[0], powers[1]


def claims_on_seats(seats: tuple[Slot, Slot], chances: Mapping[Slot, float]) -> dict[Slot, list[float]]:
    """Each person's part of the separator's two outputs.

    Someone who has no seat takes as much as they are likely to be speaking, from whichever seat's holder likely is not.
    """
    claims = {slot: chance for slot, chance in chances.items() if slot.steps and slot not in seats}
    vacancies = [max(1 - chances.get(slot, 0), 1e-6) for slot in seats]
    claimed = sum(claims.values())
    parts = [each / max(sum(vacancies), each * claimed) for each in vacancies]
    held = {seats[0]: [1 - parts[0] * claimed, 0], seats[1]: [0, 1 - parts[1] * claimed]}
    return held | {slot: [chance * parts[0], chance * parts[1]] for slot, chance in claims.items()}


class Router:
    """Unless the tracker knows the `whole` truth of who is speaking, each talker is active only while they are loud.

    On a `call`, the owner has the first seat.
    """

    def __init__(self, whole: bool, call: bool = False) -> None:
        self._whole, self._call = whole, call
        self._leads: dict[Slot, float] = {}
        self._blended = np.empty((2, SPECTRUM_BINS), np.complex64)
        self._spectra = tuple(self._blended)

    def route(self, due: Row, separated: Complexes | None, floor: Floor, hedge: float) -> list[Routed]:
        """`separated` (2, SPECTRUM_BINS) is what the separator gave each of `due.seats`, less what it took for noise.

        The less sure it is that a second person speaks, the nearer the first one's stream comes to the microphone.
        The spectra last until the next call.
        """
        first, second, share, speech, both, favour, chances = floor
        a, b = due.seats
        if a.merged_into or b.merged_into:
            a, b = a.current, b.current
        if chances and separated is not None and share and a is not b:
            return self._contested(due, separated, floor, claims_on_seats((a, b), chances))
        are_seated = (first is a and second is b) or (first is b and second is a)
        if separated is None or not share or first is second or not are_seated:
            self._leads = {}
            return [(first, due.spectrum, speech)]
        own_power, other_power = _blend(due.spectrum, separated, first is b, share, hedge, favour, self._blended)
        own, other = self._spectra
        lead = _LEAD_KEPT * self._leads.get(first, 0) + own_power - other_power
        self._leads = {first: lead, second: -lead}
        if not both:  # one voice is transcribed once, in the stream that has had most of it
            if self._call:  # the separator often gives a stranger's sound to the better-known voice
                lead = 1 if first is a else 0.5 - favour
            elif not (first.steps or first.name or second.name):  # and a newcomer's to a guest whom it has learned
                lead = 1
            return [(first, own, speech and lead >= 0), (second, other, speech and lead < 0)]
        least = _least_power(due)
        return [
            (first, own, speech and (self._whole or own_power > least)),
            (second, other, speech and other_power > least),
        ]

    def _contested(self, due: Row, separated: Complexes, floor: Floor, claims: dict[Slot, list[float]]) -> list[Routed]:
        """Still only two are active, so that no word is written twice."""
        self._leads, slots = {}, [floor.first, *(slot for slot in claims if slot is not floor.first)]
        parts = np.array([claims.get(slot, (0, 0)) for slot in slots], np.float32) * np.float32(floor.second_share)
        spectra = (parts @ separated.view(np.float32)).view(np.complex64)
        spectra[0] += np.float32(1 - floor.second_share) * due.spectrum
        return [
            (slot, own, floor.speech and (slot is floor.first or (slot is floor.second and _is_loud(own, due))))
            for slot, own in zip(slots, spectra, strict=True)
        ]


def _least_power(due: Row) -> float:
    return max(_ACTIVE_SHARE * float(due.frame["power"]), _ACTIVE_OVER_LEVEL * math.exp(due.frame["level_nats"]))


def _is_loud(spectrum: Complexes, due: Row) -> bool:
    return bool(np.vdot(spectrum, spectrum).real > _least_power(due))
