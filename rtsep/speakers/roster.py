"""Decides who sits in the separator's two seats, and whose streams are published."""

import copy
import itertools
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.gains import Gain
from rtsep.signal.front_end import Frame
from rtsep.speakers import sdl
from rtsep.speakers.pairings import PARTNERS, Pairings
from rtsep.speakers.votes import Votes
from rtsep.voices.store import background_voice
from rtsep.voices.voice import OTHERS, Voice

_REVIEW_FRAMES = 3
_PARTNERS_IN_A_HOP = 3
_HURRIED_THINNING = 4
_REPORTED = 12
_PAIRING_WEIGHT, _MARGIN_WEIGHT, _MOST_MARGIN_NATS = 0.5, 0.18, 8.0
_UNCAST_VOTES = 0.1  # the first few votes prove little
_VOTES_BEFORE_A_STRANGER = 0.25
# A stranger's votes scatter, so a voice is named only if it holds this much of them.
_LEAST_ALONE, _LEAST_OF_PAIR = 0.48, 0.4
_LEAST_SECOND, _SECOND_OF_LEADER = 0.1, 0.22
_KEEPING = 0.7  # the part of those figures that keeps a seat
_SEAT_MARGIN = 1.3  # by which a newcomer must beat a seated talker
# What the best two voices lack of this share speaks for a stranger.
_USUAL_OF_PAIR, _STRANGER_WEIGHT = 0.36, 3.0
# Each frame in which a talker is present earns them frames of the other's speech without losing their seat: few at
# first, since a breath can pass for anyone.
_PROBATION_CREDIT, _CREDIT_EARNED_ON_PROBATION, _CREDIT_EARNED, _MOST_CREDIT = 120, 1, 8, 2000


@dataclass
class Seat:
    voice: Voice
    gain: Gain = field(default_factory=Gain)
    credit: int = 0  # frames of speech for which they may still go unheard; with none, the stream is not published

    @property
    def held(self) -> bool:
        """`others` gives way to anyone who is recognised."""
        return self.credit > 0 and self.voice.name != OTHERS


class Roster:
    """With `named` talkers the seats are fixed. Without, it keeps looking among all the voices."""

    def __init__(self, voices: Mapping[str, Voice], named: Sequence[str], plain: bool) -> None:
        self.named = tuple(named)
        self._votes, self._pairings = Votes(plain), Pairings()
        self._frames = 0
        self._trial: Iterator[None] = iter(())
        first, second = (
            *(voices[name] if name != OTHERS else background_voice() for name in named),
            *[background_voice()] * 2,
        )[:2]
        self.seats = [Seat(first), Seat(second)]
        self.offer(voices)

    @property
    def talkers(self) -> tuple[str, ...]:
        return self.named or tuple(seat.voice.name for seat in self.seats if seat.credit)

    def offer(self, voices: Mapping[str, Voice]) -> None:
        for seat in self.seats:
            if seat.voice.name in voices:
                seat.voice = voices[seat.voice.name]
            elif not self.named and seat.voice.name != OTHERS:
                seat.voice, seat.credit = background_voice(), 0
        self._votes.offer([seat.voice for seat in self.seats] if self.named else [*voices.values(), background_voice()])
        if not self.named:
            self._fill_vacancies()

    def push(self, frame: Frame, hurried: bool = False) -> None:
        if not self._votes.push(frame) or self.named:
            return
        if self._frames % (_REVIEW_FRAMES * (_HURRIED_THINNING if hurried else 1)) == 0:
            leader, *partners = (self._votes.voices[number] for number in self._shortlist())
            self._trial = self._pairings.trial(frame, leader, [*partners, background_voice()]) if partners else iter(())
        deque(itertools.islice(self._trial, _PARTNERS_IN_A_HOP), maxlen=0)
        self._frames += 1
        if self._frames % _REVIEW_FRAMES == 0:
            self._review()

    def posterior(self) -> dict[str, float]:
        """Equation 10 for each stream on its own, or the louder talker would erase the other."""
        standing = self._standing() + np.float32(1e-6)
        leader = standing.argmax()
        rest = np.where(np.arange(len(standing)) == leader, np.float32(0), standing)
        posterior = standing[leader] * sdl.sharpened(standing) + rest.max() * sdl.sharpened(rest)
        posterior /= posterior.sum()
        return {
            self._votes.voices[number].name: float(posterior[number]) for number in np.argsort(-posterior)[:_REPORTED]
        }

    def _shortlist(self) -> np.ndarray:
        """The leading enrolled voices. `others` comes last among the votes."""
        return np.argsort(-self._votes.shares[:-1], kind="stable")[: PARTNERS + 1]

    def _standing(self) -> Floats:
        """The votes, with those of the possible partners shared out anew by how well each pairs with the leader.

        A talker who is really there pairs far better than any other partner, `others` included. A stranger's likeness
        does not.
        """
        votes = self._votes.shares
        standing = votes / (votes.sum() + np.float32(_UNCAST_VOTES))
        if self.named:
            return standing
        cast, (leader, *partners) = standing.sum(), self._shortlist().tolist()
        if partners:
            advantages = np.array([self._pairings.advantage_nats(self._votes.voices[n]) for n in (*partners, -1)])
            weights = (standing[partners] + 3e-3) * np.exp(_PAIRING_WEIGHT * (advantages[:-1] - advantages.max()))
            best = weights.argmax()
            margin = min(advantages[best] - np.delete(advantages, best).max(), _MOST_MARGIN_NATS)
            earned = standing[partners[best]] * math.exp(_MARGIN_WEIGHT * margin)
            standing[partners] = weights / weights[best] * min(earned, standing[leader] * 0.99)
        standing[-1] = _STRANGER_WEIGHT * max(_USUAL_OF_PAIR * cast - np.sort(standing[:-1])[-2:].sum(), 0)
        return standing

    def _present(self, standing: Mapping[Voice, float]) -> list[Voice]:
        others, seated = background_voice(), [seat.voice for seat in self.seats if seat.credit]
        best = sorted((voice for voice in standing if voice is not others), key=standing.__getitem__, reverse=True)[:2]
        least = max([_LEAST_SECOND, *(_SECOND_OF_LEADER * standing[voice] for voice in best)])
        likely = [voice for voice in best if standing[voice] >= least * (_KEEPING if voice in seated else 1)]
        explained = sum(standing[voice] for voice in likely)
        if explained >= (_LEAST_OF_PAIR if len(likely) > 1 else _LEAST_ALONE):
            return likely
        kept = [voice for voice in likely if voice in seated and explained >= _KEEPING * _LEAST_OF_PAIR]
        kept = kept or [voice for voice in best[:1] if standing[voice] >= _LEAST_OF_PAIR]  # beside a stranger
        return [*kept, others][:2] if self._votes.shares.sum() > _VOTES_BEFORE_A_STRANGER else kept

    def _review(self) -> None:
        standing = dict(zip(self._votes.voices, self._standing().tolist(), strict=True))
        present = self._present(standing)
        for voice in present:
            seat = next((seat for seat in self.seats if seat.voice is voice), None)
            if not seat:
                seat = min(self.seats, key=lambda seat: (seat.voice in present, seat.held, standing[seat.voice]))
                if seat.held and standing[voice] < _SEAT_MARGIN * standing[seat.voice]:
                    continue
                seat.voice, seat.gain, seat.credit = voice, copy.deepcopy(self._pairings.gain(voice)), 0
            earned = _CREDIT_EARNED if seat.credit > _PROBATION_CREDIT else _CREDIT_EARNED_ON_PROBATION
            seat.credit = min(seat.credit + (earned + 1) * _REVIEW_FRAMES, _MOST_CREDIT)
        for seat in self.seats:
            seat.credit = max(seat.credit - _REVIEW_FRAMES, 0)
        self._fill_vacancies()

    def _fill_vacancies(self) -> None:
        """An empty seat goes to `others`, unless so few are enrolled that it is plain who will speak next."""
        expected = self._votes.voices if len(self._votes.voices) <= 3 else [background_voice()]
        for seat, other in zip(self.seats, self.seats[::-1], strict=True):
            if not seat.credit:
                voice = next((voice for voice in expected if voice is not other.voice), None)
                voice = voice or background_voice()
                if voice is not seat.voice:
                    seat.voice, seat.gain = voice, Gain()
