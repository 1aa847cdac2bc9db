"""The development score: naming readers whom the network never heard, from 1.5 s of their speech."""

from pathlib import Path

import numpy as np
import torch
from scipy import signal
from torch import Tensor
from torch.nn import functional

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE, power, spectrogram
from rtsep.voiceprint.shape import FILTERBANK
from training.data import acoustics, rooms
from training.data.talkers import readings
from training.voiceprint.network import VoiceprintNetwork

_TRIAL, _TRIALS = 3 * RATE // 2, 20


class Trials:
    """Each reader enrols from 20 s of dry sound, and is heard later on: dry, and in rooms with noise."""

    def __init__(self, corpus: Path, measured: list[list[Floats]], noises: list[Floats]) -> None:
        rng = np.random.default_rng(0)
        said = [np.concatenate(each.utterances) for held in (False, True) for each in readings(corpus, held)]
        clips = [clip for own in said for clip in own[-3 * _TRIAL * _TRIALS :].reshape(-1, _TRIAL)[::3]]

        def in_a_room(dry: Floats) -> Floats:
            wet = signal.fftconvolve(dry, acoustics.some_room(measured, rng)[0])[: len(dry)]
            return rooms.at_level(wet) + rooms.at_level(noises[rng.integers(len(noises))][: len(dry)], -25)

        self._enrolments = _bands([own[: 20 * RATE] for own in said])
        self._heard = {"dry": _bands(clips), "in rooms": _bands([in_a_room(clip) for clip in clips])}

    @torch.no_grad()
    def report(self, network: VoiceprintNetwork) -> str:
        enrolled, parts = _voiceprints(network, self._enrolments), []
        own = torch.eye(len(enrolled), dtype=torch.bool).repeat_interleave(_TRIALS, dim=0)
        for name, bands in self._heard.items():
            scores = _voiceprints(network, bands) @ enrolled.T
            right = own.gather(1, scores.argmax(dim=1, keepdim=True)).float().mean()
            accepted = (scores[~own] > scores[own].sort().values[:, None]).float().mean(dim=1)
            equal = torch.maximum(accepted, torch.arange(len(accepted)) / len(accepted)).min()
            parts.append(f"{name} {100 * right:.1f}% right, {100 * equal:.1f}% equal error")
        return "; ".join(parts)


def _bands(clips: list[Floats]) -> Tensor:
    return torch.from_numpy(np.stack([power(spectrogram(clip)) @ FILTERBANK for clip in clips]))


def _voiceprints(network: VoiceprintNetwork, bands: Tensor) -> Tensor:
    wide, weights, counts = network(bands)
    weights = weights * (1 - counts.softmax(dim=2)[..., 0])
    return functional.normalize(network.last((weights[..., None] * wide).sum(dim=1) / weights.sum(dim=1, keepdim=True)))
