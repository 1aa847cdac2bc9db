"""How good a voice is, and whether it is too like another."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rtsep.signal.level import DB_PER_NAT
from rtsep.voices.training import log_densities
from rtsep.voices.voice import Band, Voice

_GOOD_SECONDS = 180
_FAIR_SECONDS = 50
_CLEAN_RANGE_DB = 22
_TOO_LIKE_NATS = 0.3  # one reader enrolled twice is 0.22 to 0.33 apart; two readers 0.45, and rarely under this


@dataclass(frozen=True)
class Appraisal:
    grade: str  # "good", "fair" or "poor"
    advice: str  # how to make it better; empty if it is good
    too_like: tuple[str, ...]


def appraise(voice: Voice, others: Iterable[Voice]) -> Appraisal:
    too_like = tuple(
        other.name for other in others if other.name != voice.name and distance(voice, other) < _TOO_LIKE_NATS
    )
    if (range_db := _range_db(voice.bands[0])) < _CLEAN_RANGE_DB:
        advice = f"the speech is only {range_db:.0f} dB over the noise; record closer or somewhere quieter"
        return Appraisal("poor", advice, too_like)
    if voice.speech_seconds >= _GOOD_SECONDS:
        return Appraisal("good", "", too_like)
    advice = f"{_GOOD_SECONDS // 60} minutes of speech separate better; add more with --add"
    return Appraisal("fair" if voice.speech_seconds >= _FAIR_SECONDS else "poor", advice, too_like)


def distance(a: Voice, b: Voice) -> float:
    """How much better each voice explains its own spoken states than the other does, in nats for each bin."""
    return (_advantage(a.bands[0], b.bands[0]) + _advantage(b.bands[0], a.bands[0])) / 2


def _advantage(own: Band, rival: Band) -> float:
    frames = own.means + np.sqrt(own.variances) * np.random.default_rng(0).standard_normal(own.means.shape, np.float32)
    own_fit, rival_fit = (log_densities(frames, band.means, band.variances).max(axis=1) for band in (own, rival))
    weights = own.frames * np.exp(_loudness(own) / 2)
    return float(np.average(own_fit - rival_fit, weights=weights)) / own.means.shape[1]


def _loudness(band: Band) -> np.ndarray:
    return np.log(np.exp(band.means).sum(axis=1))


def _range_db(band: Band) -> float:
    quiet, loud = np.quantile(_loudness(band), [0.03, 0.9], weights=band.frames, method="inverted_cdf")
    return float(DB_PER_NAT * (loud - quiet))
