"""Whisper on ONNX Runtime, on the calling thread.

On one core, a step of the decoder takes as long as its weights take to come from memory, almost however many tokens
it has. So all that is known or guessed goes through in one step, and a sound's keys and values are made only once.
"""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rtsep.arrays import Floats
from rtsep.inference import inference_session
from rtsep.text.cache import cached
from rtsep.text.whisper.network import Alignment, Decoded, Marks
from rtsep.text.whisper.search import TokenTree, beam_search, greedy_search
from rtsep.text.whisper.warping import token_frames
from rtsep.text.whisper.weights import Weights

_MULTILINGUAL_TOKENS = 51865
_NEVER = np.float32(-1e9)


class OnnxNetwork:
    """Any number of threads may use it at once."""

    def __init__(self, directory: Path, marks: Marks) -> None:
        sources = [directory / "model.bin", directory / "config.json"]
        graphs = cached(f"the graphs for {directory}", sources, partial(_write_graphs, directory))
        self._encoder, self._memory, self._decoder, self._vocabulary = (
            # Without an arena, a third of the encoder's time goes to asking the system for memory.
            inference_session(graphs / f"{name}.onnx", arena=name == "encoder")
            for name in ("encoder", "memory", "decoder", "vocabulary")
        )
        self._embeddings = np.load(graphs / "embeddings.npy", mmap_mode="r")
        with np.load(graphs / "tables.npz") as tables:
            self._scales, self._positions = tables["scales"][:, None], tables["positions"]
        self.mel_count = Weights(directory).shape("encoder/conv1/weight")[1]
        self.is_multilingual = len(self._embeddings) >= _MULTILINGUAL_TOKENS
        config = json.loads((directory / "config.json").read_text())
        self._marks, self._language_tokens = marks, config.get("lang_ids") or []
        # Biases that rule tokens out.
        self._unbiased, self._allowed, self._only_text = np.zeros((3, len(self._embeddings)), np.float32)
        self._allowed[config.get("suppress_ids") or []] = self._only_text[marks.end :] = _NEVER
        self._first, self._next = self._allowed.copy(), self._allowed.copy()
        self._first[config.get("suppress_ids_begin") or []] = self._next[marks.end + 1 :] = _NEVER

    def frames(self, features: Floats) -> Floats:
        return self._encoder.run(None, {"features": features[None].astype(np.float32)})[0][0]

    def encoded(self, frames: Floats) -> list[Floats]:
        return self._memory.run(None, {"frames": frames})

    def language_probabilities(self, encoded: list[Floats]) -> dict[int, float]:
        rows, _ = self._tree(encoded).extend([self._marks.start])
        logits = self._embedded(self._language_tokens) @ rows[0]
        odds = np.exp(logits - logits.max())
        return dict(zip(self._language_tokens, (odds / odds.sum()).tolist(), strict=True))

    def decode(self, encoded: list[Floats], start: list[int], prefix: list[int], limit: int, beam_size: int) -> Decoded:
        if (room := self._room(start, prefix, limit)) <= 0:
            return Decoded(prefix[:limit], 0.0, 0.0)
        tree = self._tree(encoded)
        rows, _ = tree.extend([*start, *prefix])
        first, following = self._log_probs(rows[-1:], self._first), partial(self._log_probs, bias=self._allowed)
        tokens, log_prob = beam_search(tree, first, following, self._marks.end, room, beam_size, len(prefix))
        # The token for no speech is the one before that for no timestamps.
        opening = self._log_probs(rows[[start.index(self._marks.start)]], self._unbiased)
        no_speech_prob = float(np.exp(opening[0, self._marks.no_timestamps - 1]))
        return Decoded(prefix + tokens, log_prob / max(len(prefix) + len(tokens), 1), no_speech_prob)

    def follow(
        self, encoded: list[Floats], start: list[int], prefix: list[int], limit: int, frame_count: int, draft: list[int]
    ) -> tuple[list[int], Alignment]:
        """The steps that choose the tokens also time them. The prefix is not weighed, and gets probabilities of 1."""
        prefix, room = prefix[:limit], max(self._room(start, prefix, limit), 0)
        following = partial(self._log_probs, bias=self._next)
        tokens, log_probs, scores = greedy_search(
            self._tree(encoded), [*start, *prefix], draft[:room], following, self._marks.end, room
        )
        frames = token_frames(scores[:, :, :frame_count], slice(len(start) - 1, None))
        return prefix + tokens, Alignment(frames, [1.0] * len(prefix) + np.exp(log_probs).tolist())

    def align(self, encoded: list[Floats], start: list[int], tokens: list[int], frame_count: int) -> Alignment:
        rows, scores = self._tree(encoded).extend([*start, *tokens, self._marks.end])
        log_probs = self._log_probs(rows[len(start) - 1 : -2], self._only_text)
        frames = token_frames(scores[:, :, :frame_count], slice(len(start) - 1, -1))
        return Alignment(frames, np.exp(log_probs[np.arange(len(tokens)), tokens]).tolist())

    def _room(self, start: list[int], prefix: list[int], limit: int) -> int:
        return min(limit, len(self._positions) - len(start)) - len(prefix)

    def _tree(self, encoded: list[Floats]) -> TokenTree:
        memory = {f"memory{index}": each for index, each in enumerate(encoded)}

        def step(tokens: Sequence[int], places: Sequence[int], seen: np.ndarray, past: list[Floats]) -> list[Floats]:
            inputs = {"tokens": self._embedded(tokens) + self._positions[places], "mask": ~seen * _NEVER}
            return self._decoder.run(None, inputs | memory | {f"past{index}": each for index, each in enumerate(past)})

        return TokenTree(step, encoded)

    def _embedded(self, tokens: Sequence[int]) -> Floats:
        return self._embeddings[tokens] / self._scales[tokens]

    def _log_probs(self, rows: Floats, bias: Floats) -> Floats:
        return self._vocabulary.run(None, {"rows": rows, "bias": bias})[0]


def _write_graphs(directory: Path, destination: Path) -> None:
    from rtsep.text.whisper.graphs import write_graphs  # slow to import, and needed once

    write_graphs(directory, destination)
