"""A peer for who spoke when: Resemblyzer's embeddings, its speech detector, and agglomerative clustering.

It is run with many settings, and the benchmark shows the best over all the clips. That favours it.
"""

from collections.abc import Iterator

import numpy as np
import webrtcvad
from numpy.typing import NDArray
from resemblyzer import VoiceEncoder, normalize_volume
from scipy import ndimage
from scipy.cluster import hierarchy

from rtsep.arrays import Floats
from rtsep.signal.framing import HOP, RATE

_DISTANCES = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45)


def activities(samples: Floats) -> Iterator[tuple[tuple[int, float], NDArray[np.bool_]]]:
    """For each strictness of the detector and distance between clusters, (talkers, hops)."""
    levelled = normalize_volume(samples, -30, increase_only=True)
    _, embeddings, spans = VoiceEncoder("cpu", verbose=False).embed_utterance(levelled, return_partials=True, rate=5)
    middles, hops = np.array([(span.start + span.stop) // 2 // HOP for span in spans]), np.arange(len(samples) // HOP)
    pcm = (np.pad(levelled, (0, 2 * HOP)).clip(-1, 1) * 32767).astype(np.int16)
    for strictness in range(4):
        detector = webrtcvad.Vad(strictness)
        votes = [detector.is_speech(pcm[hop * HOP :][: 2 * HOP].tobytes(), RATE) for hop in hops[::2]]
        speech = np.repeat(ndimage.uniform_filter1d(np.array(votes, float), 8) > 0.5, 2)[: len(hops)]
        if (spoken := speech[middles.clip(max=hops[-1])]).sum() < 2:
            spoken[:] = True
        nearest = np.abs(hops[:, None] - middles[spoken]).argmin(axis=1)
        tree = hierarchy.linkage(embeddings[spoken], "average", "cosine")
        for distance in _DISTANCES:
            labels = hierarchy.fcluster(tree, distance, "distance")[nearest]
            yield (strictness, distance), (labels == np.unique(labels)[:, None]) & speech
