"""A second encoder for whisper-base, which has learned to hear a separated stream beside the microphone's sound.

Only its difference from the stock encoder is shipped. The decoder is the same for both.
"""

import zlib
from functools import partial
from pathlib import Path

import numpy as np

from rtsep.arrays import Floats
from rtsep.inference import inference_session
from rtsep.text.cache import cached
from rtsep.text.whisper.weights import Weights, quantised

ADAPTER_PATH = Path(__file__).with_name("adapter.npz")
FIRST_LAYER = "encoder/conv1"
MARK = "encoder/layer_norm/gamma"  # it is kept as it was, to know the model by


def is_adaptable(directory: Path) -> bool:
    """Whether it is the very model that the adapter was made for."""
    with np.load(ADAPTER_PATH) as adapter:
        return np.array_equal(adapter[MARK], Weights(directory).floats(MARK).astype(np.float16))


class AdaptedEncoder:
    def __init__(self, directory: Path) -> None:
        # Installs share the cache, so one with another adapter must not take this one's place.
        name = f"the encoder for {directory} with adapter {zlib.crc32(ADAPTER_PATH.read_bytes())}"
        graphs = cached(name, [directory / "model.bin"], partial(_write_graph, directory))
        self._session = inference_session(graphs / "encoder.onnx", arena=False)

    def frames(self, features: Floats) -> Floats:
        """From `Features.beside`."""
        return self._session.run(None, {"features": features[None].astype(np.float32)})[0][0]


class _AdaptedWeights(Weights):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        with np.load(ADAPTER_PATH) as adapter:
            self._changes = {name: each.astype(np.float32) for name, each in adapter.items()}

    def floats(self, name: str) -> Floats:
        own, layer = super().floats(name), name.removesuffix("/weight")
        if name == f"{FIRST_LAYER}/weight":
            widened = self._changes[layer].reshape(len(own), -1, own.shape[2])
            return widened + np.pad(own, [(0, 0), (0, widened.shape[1] - own.shape[1]), (0, 0)])
        if name == f"{FIRST_LAYER}/bias":
            return own + self._changes[name]
        if f"{layer}/up" in self._changes:
            return own + self._changes[f"{layer}/up"] @ self._changes[f"{layer}/down"]
        return own

    def int8(self, name: str) -> tuple[np.ndarray, Floats]:
        return quantised(self.floats(name))


def _write_graph(directory: Path, destination: Path) -> None:
    from rtsep.text.whisper.graphs import write_encoder  # slow to import, and needed once

    write_encoder(_AdaptedWeights(directory), destination)
