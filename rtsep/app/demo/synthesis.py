"""Speech from three public Piper text-to-speech models, fetched once and run with ONNX Runtime."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from tqdm import tqdm

from rtsep.app.demo.phonemes import transcribe
from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.files.hub import download
from rtsep.grammar.lexicon import cmu_pronunciations
from rtsep.inference import inference_session
from rtsep.signal.framing import RATE
from rtsep.text.cache import cached

_REPOSITORY = "rhasspy/piper-voices"
_REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
_MODELS = {
    "linda": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
_LEVEL_RMS = 0.05


def speak(talker: str, sentences: Sequence[str]) -> list[Floats]:
    """Each sentence at 16 kHz, as said by one of the three. The same request gives the same sound, from a cache."""

    def make(directory: Path) -> None:
        np.savez(directory / "speech.npz", *_synthesise(talker, sentences))

    with np.load(cached(repr((_REVISION, talker, *sentences)), [], make) / "speech.npz") as speech:
        return list(speech.values())


def _synthesise(talker: str, sentences: Sequence[str]) -> Iterator[Floats]:
    stem = _MODELS[talker]
    config = json.loads(_fetch(f"{stem}.json").read_bytes())
    scales = np.array([config["inference"][key] for key in ("noise_scale", "length_scale", "noise_w")], np.float32)
    onnxruntime.set_seed(0)
    session = inference_session(_fetch(stem), threads=2)
    dictionary = cmu_pronunciations()
    for sentence in tqdm(sentences, f"synthesising {talker}", unit=" sentences", leave=False, disable=None):
        # The model expects a start mark, an end mark, and a blank between symbols.
        symbols = "_".join(f"^{transcribe(sentence, dictionary)}$")
        ids = np.array([[config["phoneme_id_map"][symbol][0] for symbol in symbols]], np.int64)
        (sound,) = session.run(None, {"input": ids, "input_lengths": np.array([ids.size], np.int64), "scales": scales})
        samples = soxr.resample(sound.ravel(), config["audio"]["sample_rate"], RATE)
        yield samples * (_LEVEL_RMS / samples.std())


def _fetch(name: str) -> Path:
    try:
        return download(_REPOSITORY, name, _REVISION)
    except Exception as error:  # the hub, the network and the disk each have errors of their own
        raise InputError(f"cannot fetch the synthetic voices from huggingface.co/{_REPOSITORY}: {error}") from error
