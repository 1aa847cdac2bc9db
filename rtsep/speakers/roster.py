"""Decides who sits in the separator's two seats, and whose streams are published."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.gains import Gain
from rtsep.signal.room import Frame
from rtsep.speakers import sdl
from rtsep.speakers.pairings import PARTNERS, Pairings
from rtsep.speakers.votes import Votes
from rtsep.voices.store import background_voice
from rtsep.voices.voice import OTHERS, Voice

_REVIEW_FRAMES = 3
_REPORTED = 12
_PAIRING_WEIGHT = 0.33
# A talker is present with this much of the votes, and of the leader's; a newcomer needs a margin to take a seat.
_LEAST_STANDING, _LEAST_OF_LEADER, _SEAT_MARGIN = 0.04, 0.1, 1.3
# Frames in which two voices blur go to `others`, so only its votes beyond this share speak of a stranger.
_BLURRED_SHARE, _STRANGER_WEIGHT = 0.52, 1.5
# Each frame in which a talker is present earns them this many frames of the other's speech without losing their seat.
_CREDIT_EARNED, _MOST_CREDIT = 8, 2000


@dataclass
class Seat:
    voice: Voice
    gain: Gain = field(default_factory=Gain)
    credit: int = 0  # frames of speech for which they may still go unheard; with none, the stream is not published


class Roster:
    """With `named` talkers the seats are fixed. Without, it keeps looking among all the voices."""

    def __init__(self, voices: Mapping[str, Voice], named: Sequence[str], plain: bool) -> None:
        self.named = tuple(named)
        self._votes, self._pairings = Votes(plain), Pairings()
        self._frames = 0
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

    def push(self, frame: Frame) -> None:
        if not self._votes.push(frame) or self.named:
            return
        self._frames += 1
        if self._frames % _REVIEW_FRAMES == 0:
            shortlist = [self._votes.voices[number] for number in self._shortlist()]
            if len(shortlist) > 1:
                self._pairings.push(frame, shortlist[0], [*shortlist[1:], background_voice()])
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

        If the partners pair worse than `others`, they lose standing; if they pair much better, `others` does.
        """
        standing, shortlist = self._votes.shares.copy(), self._shortlist()
        if self.named:
            return standing
        standing[-1] = _STRANGER_WEIGHT * max(standing[-1] - _BLURRED_SHARE * standing.sum(), 0)
        if len(partners := shortlist[1:]):
            advantages = np.array([self._pairings.advantage_nats(self._votes.voices[number]) for number in partners])
            weights = (standing[partners] + 1e-6) * np.exp(_PAIRING_WEIGHT * (advantages - advantages.max()))
            weights /= weights.sum()
            over_others = weights @ advantages - self._pairings.advantage_nats(background_voice())
            enrolled = 1 / (1 + math.exp(-_PAIRING_WEIGHT * over_others))
            shared = weights * standing[partners].sum() * min(2 * enrolled, 1)
            standing[partners] = np.minimum(shared, standing[shortlist[0]] * 0.99)
            standing[-1] *= min(4 * (1 - enrolled), 1)
        return standing

    def _review(self) -> None:
        standing = dict(zip(self._votes.voices, self._standing().tolist(), strict=True))
        best = sorted(standing, key=standing.__getitem__, reverse=True)[:2]
        least = max(_LEAST_STANDING, _LEAST_OF_LEADER * standing[best[0]], standing[background_voice()])
        present = [voice for voice in best if standing[voice] >= least]
        for voice in present:
            seat = next((seat for seat in self.seats if seat.voice is voice), None)
            if not seat:
                seat = min(self.seats, key=lambda seat: (seat.voice in present, seat.credit > 0, standing[seat.voice]))
                if seat.credit and standing[voice] < _SEAT_MARGIN * standing[seat.voice]:
                    continue
                seat.voice, seat.gain, seat.credit = voice, copy.deepcopy(self._pairings.gain(voice)), 0
            seat.credit = min(seat.credit + (_CREDIT_EARNED + 1) * _REVIEW_FRAMES, _MOST_CREDIT)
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
