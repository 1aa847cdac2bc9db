"""What a refiner makes of one saved scene, as sound."""

import numpy as np
import torch

from rtsep.arrays import Floats
from rtsep.engine.mending.parting import synthesised
from rtsep.signal.framing import ASYMMETRIC, HANN, SPECTRUM_BINS
from training.refiner.batches import stretch
from training.refiner.network import RefinerNetwork, empty_state
from training.refiner.store import SCENE_HOPS, Store
from training.steps import DEVICE, low_precision


@torch.no_grad()
def streams(network: RefinerNetwork, store: Store) -> Floats:
    """(2, N), of the store's only scene."""
    zero = torch.zeros(1, dtype=torch.int64, device=DEVICE)
    scene = stretch(store, zero, zero, int(store.arrays["hops"][0]))
    with low_precision():
        frames = network(scene.spectra, *network.told(scene), empty_state(1, DEVICE))[0] * scene.scales
    windows = ASYMMETRIC if store.arrays["low_latency"][0] else HANN
    spectra = np.zeros((SCENE_HOPS + windows.lead_hops, 2, SPECTRUM_BINS), np.complex64)
    spectra[store.arrays["numbers"][0, : len(frames)].cpu()] = torch.complex(*frames[:, 0].unbind(-2)).cpu()
    return np.array([synthesised(own, windows)[windows.lead_hops :].ravel() for own in spectra.swapaxes(0, 1)])
