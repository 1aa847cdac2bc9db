"""Parts one stretch among two people, or among three with the separator for two."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import ndimage

from rtsep.arrays import Complexes, Floats
from rtsep.engine.mending.pair import PairHearing, Talker
from rtsep.engine.model import Model
from rtsep.signal.framing import HANN, HOP, SPECTRUM_BINS, Windows, spectrogram
from rtsep.signal.transform import Synthesiser

_PAIRS = [list(pair) for pair in combinations(range(3), 2)]
_NEAR_HOPS = 41  # the tracker is late to notice an overlap
_TELLING_SHARE = 0.1  # of the turns' hops; with fewer silent ones, they do little to keep two voices apart
_PRESENT_SHARE = 0.02  # of the power; in the first round, someone who is silent may win as much as a quiet talker


def parted(model: Model, talkers: Sequence[Talker], hops: Floats, turns: Floats) -> Complexes:
    """(T, HOP) → (T, talkers, SPECTRUM_BINS), which is zero wherever it has nothing to say.

    `turns` (T, talkers) is 1 in theirs and −1 elsewhere, or all zero if they are not known.
    """
    if len(talkers) == 3:
        return _among_three(model, talkers, hops, turns)
    hearing = PairHearing(model, *talkers)
    wanted = ndimage.maximum_filter1d(hearing.hear(hops), _NEAR_HOPS) | turns.any()
    if not wanted.any():
        return np.zeros((len(hops), 2, SPECTRUM_BINS), np.complex64)
    hearing.hear(hops)
    both = hearing.parted(turns)
    if not _are_telling(turns):
        both = _with_second_opinion(both, hearing, hops, turns)
    return both * wanted[:, None, None]


def _are_telling(turns: Floats) -> bool:
    return bool(np.mean(turns < 0) >= _TELLING_SHARE)


def _with_second_opinion(first: Complexes, hearing: PairHearing, hops: Floats, turns: Floats) -> Complexes:
    """The network errs otherwise with the seats crossed and the frames half a hop later, so the mean is better."""
    hearing.hear(np.pad(hops.ravel(), (HOP // 2, 0))[: hops.size].reshape(hops.shape))
    later = hearing.parted(turns, crossed=True)
    sounds = (synthesised(own).ravel()[HANN.lead_hops * HOP + HOP // 2 :] for own in later.swapaxes(0, 1))
    second = np.stack([spectrogram(np.pad(sound, (0, HOP)))[: len(hops)] for sound in sounds], axis=1)
    are_both = is_whole(later, HANN.lead_hops + 1) & is_whole(first, 0)
    return np.where(are_both[:, None, None], (first + second) / 2, first)


def is_whole(spectra: Complexes, reach_hops: int) -> np.ndarray:
    """(T,): whether every frame that near has been parted."""
    return np.asarray(ndimage.minimum_filter1d(spectra.any(axis=(1, 2)), 2 * reach_hops + 1, mode="constant"))


def _among_three(model: Model, talkers: Sequence[Talker], hops: Floats, turns: Floats) -> Complexes:
    """Each pair is parted in the whole sound, and again once the third has been taken out.

    The cleaner the third, the better the pair, so where the turns tell little there is one round more.
    """
    hearings, pairs = [PairHearing(model, talkers[a], talkers[b]) for a, b in _PAIRS], []
    for pair, hearing in zip(_PAIRS, hearings, strict=True):
        hearing.hear(hops)
        pairs.append(hearing.parted(turns[:, pair]))
    spectra = _without_thirds(coupled(pairs), hearings, hops, turns, crossed=True)
    powers = np.sum(abs(spectra) ** 2, axis=(0, 2))
    if not turns.any() and powers.min() < _PRESENT_SHARE * powers.sum():
        spectra, present = np.zeros_like(spectra), 2 - powers.argmin()
        spectra[:, _PAIRS[present]] = pairs[present]
        return spectra
    return spectra if _are_telling(turns) else _without_thirds(spectra, hearings, hops, turns, crossed=False)


def _without_thirds(
    rough: Complexes, hearings: Sequence[PairHearing], hops: Floats, turns: Floats, *, crossed: bool
) -> Complexes:
    """With the seats `crossed` from the last round, the network does not repeat its mistakes."""
    spectra = np.zeros_like(rough)
    for pair, hearing in zip(_PAIRS, hearings, strict=True):
        hearing.hear(hops - _sound(rough[:, 3 - sum(pair)]))
        spectra[:, pair] += hearing.parted(turns[:, pair], crossed=crossed) / 2
    return spectra


def coupled(pairs: Sequence[Complexes]) -> Complexes:
    """Each has of a bin what they win against both rivals, by the pairwise coupling of Price and others (1995)."""
    against = np.ones((len(pairs[0]), 3, pairs[0].shape[2]), np.float32)
    for pair, both in zip(_PAIRS, pairs, strict=True):
        sizes = abs(both) + 1e-9
        against[:, pair] += sizes[:, ::-1] / sizes
    shares = 1 / against
    return shares / shares.sum(axis=1, keepdims=True) * np.mean(pairs, axis=0).sum(axis=1, keepdims=True)


def synthesised(spectra: Complexes, windows: Windows = HANN) -> Floats:
    """(T, HOP): the hop that each frame completes."""
    synthesiser = Synthesiser(windows)
    return np.array([synthesiser.push(spectrum.copy()) for spectrum in spectra])


def _sound(spectra: Complexes) -> Floats:
    """(T, HOP), in step with the newest samples of each frame."""
    late = HANN.span - HOP
    return np.pad(synthesised(spectra).ravel()[late:], (0, late)).reshape(-1, HOP)
