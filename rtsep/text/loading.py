"""Builds a transcriber from the user's settings, fetching and converting what is not yet in the cache."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from rtsep.errors import InputError
from rtsep.signal.framing import RATE
from rtsep.text.acoustic import AcousticModel
from rtsep.text.arpa import read_arpa
from rtsep.text.beam import Guide
from rtsep.text.cache import cached
from rtsep.text.decoder import Decoder
from rtsep.text.english import english_path, read_english
from rtsep.text.hot_words import read_hot_words
from rtsep.text.ngrams import NgramModel
from rtsep.text.settings import ENGLISH_MODEL, TextSettings
from rtsep.text.spelling import Writer
from rtsep.text.transcriber import CtcTranscriber, Transcriber
from rtsep.text.utterance import Recogniser


def prepare(settings: TextSettings) -> None:
    """Fills the cache, with a progress bar for the download. Once it is full, nothing here uses the network."""
    language_models(settings)
    _converted(settings.model)


def build_transcriber(settings: TextSettings) -> Transcriber:
    return CtcTranscriber(build_recogniser(settings), settings)


def build_recogniser(settings: TextSettings) -> Recogniser:
    """Warm when it returns."""
    ngram_models = language_models(settings)
    model = acoustic_model(settings.model)
    phrases = read_hot_words(settings.hot_words, model.alphabet) if settings.hot_words else {}
    guide = None
    if ngram_models or phrases:
        hot_words = [word for phrase in phrases for word in phrase]
        guide = Guide(model.alphabet, ngram_models, settings.lm_weight, settings.word_bonus, hot_words)
    decoder = Decoder(model.alphabet, model.frame_samples, guide)
    return Recogniser(model, decoder, Writer(phrases, english=settings.model == ENGLISH_MODEL))


def acoustic_model(name: str) -> AcousticModel:
    directory = _converted(name)
    try:
        model = AcousticModel(directory)
        model.log_probs(model.features(np.zeros(RATE // 4, np.float32)))
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise _unusable(name, f"its converted copy does not run (delete {directory} to make another)") from error
    return model


def language_models(settings: TextSettings) -> list[NgramModel]:
    """The user's, and the general English one if the speech model is the English one."""
    if not settings.lm_weight:
        return []
    models = [_cached_ngrams(settings.language_model, read_arpa)] if settings.language_model else []
    if settings.model == ENGLISH_MODEL:
        models.append(_cached_ngrams(english_path(), read_english))
    return models


def _cached_ngrams(path: Path, read: Callable[[Path], NgramModel]) -> NgramModel:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return NgramModel.load(cached(str(path.resolve()), [path], lambda directory: read(path).save(directory)))


def _converted(name: str) -> Path:
    def convert(destination: Path) -> None:
        from rtsep.text import checkpoint  # slow to import, and needed once

        checkpoint.convert(name, destination)

    folder = Path(name).resolve()
    try:
        if folder.is_dir():
            return cached(str(folder), sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")]), convert)
        return cached(name, [], convert)
    except KeyError as error:
        raise _unusable(name, f"its config.json lacks {error}") from error
    except Exception as error:  # the hub, the network, the disk and safetensors each have errors of their own
        raise _unusable(name, " ".join(str(error).split()).rstrip(".")) from error


def _unusable(name: str, cause: str) -> InputError:
    return InputError(f"cannot use the speech model {name}: {cause}; --no-text works without it")
