"""A speech model's files as its makers saved them, in a directory or on the Hugging Face hub."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub.errors import EntryNotFoundError
from safetensors import SafetensorError, safe_open

from rtsep.errors import InputError
from rtsep.files.hub import download

_REVISIONS = {
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
_Content = TypeVar("_Content")


class Checkpoint:
    """Each file is fetched when it is first asked for."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._is_local = Path(model).is_dir()

    def path(self, name: str) -> Path:
        if self._is_local:
            return Path(self._model, name)
        return download(self._model, name, _REVISIONS.get(self._model))

    def has(self, name: str) -> bool:
        try:
            return self.path(name).is_file()
        except EntryNotFoundError:
            return False

    def json(self, name: str) -> dict[str, Any]:
        return self._read(name, lambda path: json.loads(path.read_bytes()))

    def weights(self) -> safe_open:
        return self._read("model.safetensors", lambda path: safe_open(path, "numpy"))

    def _read(self, name: str, read: Callable[[Path], _Content]) -> _Content:
        path = self.path(name)
        if not path.is_file():
            raise InputError(f"it has no {name}")
        try:
            return read(path)
        except (ValueError, SafetensorError) as error:
            if self._is_local:
                raise InputError(f"its {name} is damaged") from error
        # The hub's cache never checks a file again, so a damaged one has to go before it can be fetched anew.
        for damaged in {path.resolve(), path}:
            damaged.unlink()
        return read(self.path(name))
