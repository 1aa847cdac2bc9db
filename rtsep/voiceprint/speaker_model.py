"""A pretrained speaker model in ONNX, as WeSpeaker and 3D-Speaker export them."""

from functools import cache
from pathlib import Path

import numpy as np

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.inference import inference_session
from rtsep.signal.framing import RATE
from rtsep.voiceprint.fbank import MEL_BINS, fbank
from rtsep.voiceprint.model_files import default_file, named_file

BUILTIN = "builtin"
LEAST_SAMPLES = RATE // 5
_WESPEAKER_INPUT = "feats"


class SpeakerModel:
    """Turns one person's speech into an embedding. Several threads may use it at once."""

    def __init__(self, path: Path) -> None:
        try:
            self._session = inference_session(path)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path}: not a readable ONNX model") from error
        try:
            self._input = self._session.get_inputs()[0].name
            self._window = "hamming" if self._input == _WESPEAKER_INPUT else "povey"  # as each was trained
            noise = np.random.default_rng(0).standard_normal(2 * LEAST_SAMPLES, np.float32)
            trials = np.stack([self.embed(noise[:LEAST_SAMPLES]), self.embed(noise)])
        except Exception as error:
            raise InputError(
                f"{path}: not a speaker model, which turns any number of frames of {MEL_BINS} filterbank bins "
                "into one embedding"
            ) from error
        self.dimensions = trials.shape[1]
        self.fingerprint = trials.tobytes()  # embeddings compare only if it is the same

    def embed(self, samples: Floats) -> Floats:
        """(N,) at 16 kHz → (dimensions,), of unit length. A sound under `LEAST_SAMPLES` is repeated to fill them."""
        features = fbank(np.resize(samples, max(len(samples), LEAST_SAMPLES)), self._window)
        (embedding,) = self._session.run(None, {self._input: (features - features.mean(axis=0))[None]})[-1]
        if embedding.ndim != 1 or len(embedding) < 2 or not np.isfinite(embedding).all():
            raise InputError("the speaker model gave something that is not an embedding")
        return embedding / (np.linalg.norm(embedding) + np.float32(1e-12))


@cache
def chosen_speaker_model(choice: str | None, *, fetch: bool) -> SpeakerModel | None:
    """The model that `choice` names, or None for the built-in voiceprint.

    `choice` is "builtin", a file, OWNER/REPO or OWNER/REPO/FILE.onnx. Without one, the default model is used if it has
    been fetched, and `fetch` allows one attempt to fetch it. Raises InputError only for a choice that cannot be used.
    """
    if choice == BUILTIN:
        return None
    path = default_file(fetch) if choice is None else named_file(choice)
    return _loaded(path.absolute()) if path else None


_loaded = cache(SpeakerModel)
