"""Fetches a wav2vec2 CTC checkpoint and converts it into the files that `AcousticModel` loads."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open

from rtsep.errors import InputError
from rtsep.files.hub import download
from rtsep.files.textfile import read_text
from rtsep.signal.framing import RATE
from rtsep.text.settings import ENGLISH_MODEL
from rtsep.text.wav2vec2 import Wav2Vec2Writer

_ENGLISH_REVISION = "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
_SEPARATORS = ("|", " ")


def convert(model: str, destination: Path) -> None:
    """`model` is a directory or a hub id. The small files come first, so that a wrong model costs no long download."""
    config = _read_json(model, "config.json")
    _check_architecture(config)
    preprocessor = _read_json(model, "preprocessor_config.json")
    if preprocessor.get("sampling_rate", RATE) != RATE:
        raise InputError(f"it is not a model of {RATE} Hz sound")
    layout = _alphabet(_read_json(model, "vocab.json"), config) | {
        "kernels": config["conv_kernel"],
        "strides": config["conv_stride"],
        "normalises": preprocessor.get("do_normalize", True),
    }
    (destination / "layout.json").write_text(json.dumps(layout))
    with safe_open(_fetch(model, "model.safetensors"), "numpy") as weights:
        writer = Wav2Vec2Writer(config, weights)
        (destination / "front_end.onnx").write_bytes(writer.front_end())
        (destination / "encoder.onnx").write_bytes(writer.encoder())


def _fetch(model: str, file_name: str) -> Path:
    if Path(model).is_dir():
        return Path(model) / file_name
    return download(model, file_name, _ENGLISH_REVISION if model == ENGLISH_MODEL else None)


def _read_json(model: str, file_name: str) -> dict[str, Any]:
    return json.loads(read_text(_fetch(model, file_name)))


def _check_architecture(config: dict[str, Any]) -> None:
    if config.get("architectures") != ["Wav2Vec2ForCTC"]:
        raise InputError("it is not a Wav2Vec2ForCTC model")
    if config.get("add_adapter") or config.get("adapter_attn_dim"):
        raise InputError("models with adapter layers are not supported")
    if {config["hidden_act"], config["feat_extract_activation"]} != {"gelu"}:
        raise InputError("only GELU activations are supported")


def _alphabet(vocabulary: dict[str, int], config: dict[str, Any]) -> dict[str, Any]:
    """Markers such as <unk> and [PAD] spell nothing. CTC's blank is the padding token."""
    separators = [vocabulary[token] for token in _SEPARATORS if token in vocabulary]
    if not separators:
        raise InputError("its vocab.json has no token that separates words")
    silent = (config["pad_token_id"], separators[0])
    tokens = {index: token for token, index in vocabulary.items() if index not in silent and len(token) == 1}
    letters = [tokens.get(index, "").lower() for index in range(config["vocab_size"])]
    return {"letters": letters, "blank": config["pad_token_id"], "separator": separators[0]}
