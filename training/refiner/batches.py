"""Feeds scenes to the network a stretch at a time, so that its state runs on through each scene."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from rtsep.separation.refiner.shape import NEIGHBOURS, NOW, UNSIGNED_HINTS
from rtsep.signal.framing import ASYMMETRIC, HANN, HOP, LEAD_HOPS, WINDOW
from training.refiner.store import SCENE_HOPS, Store, StoredEvidence
from training.steps import DEVICE, normal, tensor, uniform

OWNER_HINT = 4  # 1 or −1 where only the first or the second talker is enrolled
_LEANINGS = slice(7, 13)
_LEANING_JITTER = 0.2
_NO_EVIDENCE_NATS = -40.0
_WINDOWS, _AHEAD = tensor([HANN.analysis, ASYMMETRIC.analysis]), tensor(NEIGHBOURS)


class SceneStretch(NamedTuple):
    """Frames of several scenes side by side, (T, B, ...)."""

    spectra: Tensor
    evidence: StoredEvidence
    targets: Tensor
    scales: Tensor  # what the spectra were divided by, or zero past a scene's end
    worths: Tensor  # (T, B): how much each frame counts


class Changes(NamedTuple):
    """(B, ...): how each scene differs at this hearing."""

    crossed: Tensor  # the talkers change seats
    leanings: Tensor  # a factor, and what is added for each kind of print
    remixed: Tensor  # the second talker comes at another time and level, so the engine's evidence is void
    shift_samples: Tensor
    gain: Tensor


def some_changes(count: int, remixed_share: Tensor) -> Changes:
    """Most of the talkers taught the voiceprint network, which knows them too well, so its hints are made less sure."""
    remixed = uniform(0, 1, count) < remixed_share
    leanings = torch.cat([uniform(0.5, 1.2, count, 1), normal(_LEANING_JITTER, count, 3)], dim=1)
    shift_samples, gain = uniform(0, SCENE_HOPS * HOP, count).long(), normal(0.3, count).exp()
    return Changes(uniform(0, 1, count) < 0.5, leanings, remixed, shift_samples * remixed, gain.where(remixed, 1))


def stretch(store: Store, scenes: Tensor, starts: Tensor, hops: int, changes: Changes | None = None) -> SceneStretch:
    arrays = store.arrays
    frames = starts + torch.arange(NEIGHBOURS[0], hops + NEIGHBOURS[-1], device=DEVICE)[:, None]
    within, frames = frames < arrays["hops"][scenes], frames.clamp(min=0).minimum(arrays["hops"][scenes] - 1)
    firsts, last = (arrays["numbers"][scenes, frames] - LEAD_HOPS) * HOP, SCENE_HOPS * HOP - WINDOW
    sounds, window = arrays["parts"].unfold(2, WINDOW, 1), _WINDOWS[arrays["low_latency"][scenes]]
    first, noise = (sounds[:, part][scenes, firsts.clamp(0, last)] for part in (0, 2))
    second = sounds[:, 1][scenes, (firsts + changes.shift_samples) % last if changes else firsts.clamp(0, last)]
    second = second * changes.gain[:, None] if changes else second
    parts = torch.stack([first * window, second * window, noise * window], dim=2)
    parts = torch.view_as_real(torch.fft.rfft(parts)).transpose(-1, -2).contiguous()

    own = slice(NOW, NOW + hops)
    scales = (arrays["level_nats"][scenes, frames[own]] / 2).exp()[..., None, None, None]
    mixture, come = parts.sum(dim=2), (arrays["lag_hops"][scenes, None] >= _AHEAD)[..., None, None]
    spectra = torch.stack([mixture[NOW + n : NOW + n + hops] for n in NEIGHBOURS], dim=2) * (come / scales)
    evidence, targets = store.evidence(scenes, frames[own]), parts[own, :, :2] / scales
    if changes:
        evidence, targets = _changed(evidence, targets, changes)
    scales = scales * within[own, :, None, None, None]
    return SceneStretch(spectra, evidence, targets, scales, arrays["worths"][scenes, frames[own]])


def _changed(evidence: StoredEvidence, targets: Tensor, changes: Changes) -> tuple[StoredEvidence, Tensor]:
    masks, expected, noise, hints = evidence
    hints[..., _LEANINGS] *= changes.leanings[:, :1]
    hints[..., _LEANINGS] += changes.leanings[:, 1:, None].expand(-1, -1, 2).flatten(1)
    hints = _rough_hints(hints, targets, changes).where(changes.remixed[:, None], hints)
    hints[..., :-UNSIGNED_HINTS] *= 1 - 2 * changes.crossed[:, None]
    void, crossed = changes.remixed[:, None, None], changes.crossed[:, None, None]
    masks, expected = (part.flip(2).where(crossed, part) for part in (masks, expected))
    evidence = StoredEvidence(masks.masked_fill(void, 0.5), expected.masked_fill(void, _NO_EVIDENCE_NATS), noise, hints)
    return evidence, targets.flip(2).where(crossed[..., None], targets)


def _rough_hints(hints: Tensor, targets: Tensor, changes: Changes) -> Tensor:
    """Who is the louder, about as unsurely as a signature and a voiceprint would say it."""
    first, second = targets.square().sum(dim=3).pow(0.3).sum(dim=3).unbind(2)
    lead, (hops, count) = (first - second) / (first + second + 1), first.shape
    drift = functional.interpolate(normal(0.45, 1, count, hops // 16), hops, mode="linear")[0].T
    lead = lead * changes.leanings[:, 0] + drift + changes.leanings[:, 1] / 2
    rough = torch.zeros_like(hints)
    rough[..., 0], rough[..., _LEANINGS.start] = (lead + normal(0.7, 2, hops, count)).tanh()
    return rough


class Feed:
    """Endless stretches. Each of `count` lanes goes through one scene after another."""

    def __init__(self, store: Store, count: int, hops: int) -> None:
        self._store, self._hops = store, hops
        self._scenes, self._starts = torch.zeros(count, dtype=torch.int64, device=DEVICE), torch.arange(count) * hops
        self._starts = self._starts.to(DEVICE) % SCENE_HOPS  # so that they don't all open together
        self._changes = some_changes(count, tensor(0.0))

    def next(self, remixed_share: Tensor, recency: float) -> tuple[SceneStretch, Tensor]:
        """With whether each lane opens a scene. `recency`, from 0 to 1, favours the scenes that were added last."""
        count, lengths = len(self._scenes), self._store.arrays["hops"]
        opening = self._starts + 2 * self._hops > lengths[self._scenes]
        drawn = (uniform(0, 1, count) ** (1 - recency / 2) * (self._store.count - 1e-2)).long()
        self._scenes.copy_(drawn.where(opening, self._scenes))
        first = (uniform(0, 1, count) ** 2 * (lengths[self._scenes] % self._hops)).long()
        self._starts.copy_(first.where(opening, self._starts + self._hops))
        for own, new in zip(self._changes, some_changes(count, remixed_share), strict=True):
            own.copy_(new.where(opening.view(-1, *[1] * (own.ndim - 1)), own))
        return stretch(self._store, self._scenes, self._starts, self._hops, self._changes), opening
