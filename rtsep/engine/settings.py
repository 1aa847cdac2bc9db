"""How the engine separates."""

from dataclasses import dataclass
from pathlib import Path

from rtsep.errors import InputError
from rtsep.events import MAX_PEOPLE
from rtsep.signal.framing import ASYMMETRIC, HANN, HOP, Windows

MAX_LAG_HOPS = 64
DYNAMICS = ("none", "acoustic", "grammar")
LIKELIHOODS = ("max", "algonquin")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The engine's options, which `rtsep separate` and `rtsepd` offer as flags.

    lag_hops: how many 15 ms hops the search waits before it decides a frame.
    dynamics: "none", "acoustic" or "grammar". Left out, it is "grammar" with a grammar and "acoustic" without.
    likelihood: "max" for the exact max model, or "algonquin".
    plain: the paper's model alone, with one band and no networks.
    grammar: a JSGF file to transcribe under.
    adapt: go on learning each voice, in memory only, even under a grammar or for two who are hard to tell apart.
    low_latency: 25 ms in all, for calls: asymmetric windows, and a lag of 0 whatever `lag_hops` says.
    guests: give each person who is not enrolled a stream of their own. With no voices it is on by itself.
    speakers: the fewest and the most people that there may be. A live stream heeds only the most.
    speaker_model: "builtin", or the file or hub id of a speaker model. Left out, the default if it is there.
    """

    lag_hops: int = 4
    dynamics: str | None = None
    likelihood: str = "max"
    plain: bool = False
    grammar: Path | None = None
    adapt: bool = False
    low_latency: bool = False
    guests: bool = False
    speakers: tuple[int, int] | None = None
    speaker_model: str | None = None

    def __post_init__(self) -> None:
        if self.dynamics is None:
            object.__setattr__(self, "dynamics", "grammar" if self.grammar else "acoustic")
        if not 0 <= self.lag_hops <= MAX_LAG_HOPS:
            raise InputError(f"the lag must be from 0 to {MAX_LAG_HOPS} hops, not {self.lag_hops}")
        if self.low_latency:
            object.__setattr__(self, "lag_hops", 0)
        if self.dynamics not in DYNAMICS:
            raise InputError(f"dynamics must be one of {', '.join(DYNAMICS)}, not {self.dynamics!r}")
        if self.likelihood not in LIKELIHOODS:
            raise InputError(f"the likelihood must be one of {', '.join(LIKELIHOODS)}, not {self.likelihood!r}")
        if self.speakers and not 1 <= self.speakers[0] <= self.speakers[1] <= MAX_PEOPLE:
            raise InputError(f"--speakers must be N or N-M, from 1 to {MAX_PEOPLE} with the smaller first")
        if self.plain and self.guests:
            raise InputError("the paper's model cannot learn guests: leave out --plain or --guests")
        if self.dynamics == "grammar" and not self.grammar:
            raise InputError("grammar dynamics need a grammar: give --grammar FILE.jsgf")

    @property
    def refined(self) -> bool:
        """Whether the narrow bands and the refiner take part. A grammar's states are tied to the full band alone."""
        return not self.plain and self.dynamics != "grammar"

    @property
    def usual(self) -> bool:
        """Whether it separates in the default way, which has a compiled hop."""
        return (self.likelihood, self.dynamics) == ("max", "acoustic") and not (self.plain or self.grammar)


def windows_for(settings: Settings) -> Windows:
    return ASYMMETRIC if settings.low_latency else HANN


def latency_samples(settings: Settings) -> int:
    """How much input, from a hop's first sample on, that hop waits for."""
    return windows_for(settings).span + settings.lag_hops * HOP
