"""Streaming CTC prefix beam search, guided by n-gram models, a bonus for each word, and hot words."""

from collections.abc import Sequence

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.text.ctc.alphabet import Alphabet
from rtsep.text.lm import beam_kernel
from rtsep.text.lm.ngrams import SENTENCE_START, NgramModel, spelling_hashes, table

WIDTH = 16


class Guide:
    """What searches share. Each word adds `lm_weight` × log of the models' mean probability, and `word_bonus`."""

    def __init__(
        self,
        alphabet: Alphabet,
        models: Sequence[NgramModel] = (),
        lm_weight: float = 0.0,
        word_bonus: float = 0.0,
        hot_words: Sequence[str] = (),
        width: int = WIDTH,
    ) -> None:
        hot = spelling_hashes(hot_words)
        tables = [table(hot.ravel()), table(hot[:, -1])]
        tables += [part for model in models for part in (model.prefixes, model.ngrams)]
        history_words = max([2, *(model.order - 1 for model in models)])
        rules = (alphabet.blank, alphabet.separator, width, history_words, lm_weight, word_bonus)
        self.alphabet = alphabet
        self._arguments = (
            np.array([ord(letter[0]) if letter else 0 for letter in alphabet.letters], np.uint64),
            np.concatenate(tables),
            np.cumsum([0, *map(len, tables)], dtype=np.int32),
            np.array([model.unknown_log_prob for model in models], np.float32),
            np.array([rules], beam_kernel.RULES)[0],
        )

    def advance(self, beams: beam_kernel.Records, log_probs: Floats) -> tuple[beam_kernel.Records, Indices]:
        if log_probs.shape[1] != len(self.alphabet.letters):
            raise ValueError(f"{log_probs.shape[1]} columns for {len(self.alphabet.letters)} tokens")
        return beam_kernel.advance(beams, np.array(log_probs, np.float32, order="C"), *self._arguments)


class BeamSearch:
    """One utterance, or the rest of one that began with the words in `history`."""

    def __init__(self, guide: Guide, history: Sequence[str] = ()) -> None:
        self._guide = guide
        self._trails: list[Indices] = []
        self._beams = np.zeros(1, beam_kernel.BEAM)
        self._beams["token"], self._beams["in_token"] = guide.alphabet.separator, -np.inf
        newest_first = [*reversed(history), SENTENCE_START][: beam_kernel.MAX_ORDER - 1]
        self._beams["history"][0, : len(newest_first)] = spelling_hashes(newest_first)[:, -1]

    def push(self, log_probs: Floats) -> None:
        """Takes the next (T, tokens). How the frames are cut into blocks changes nothing."""
        self._beams, trail = self._guide.advance(self._beams, log_probs)
        self._trails.append(trail)

    def best(self) -> list[int]:
        """The best labels if the speech ended here, with a separator between words. The search can go on."""
        alphabet = self._guide.alphabet
        # One more frame, certainly a separator, finishes the last word of every beam.
        ending = np.full((1, len(alphabet.letters)), -np.inf, np.float32)
        ending[0, alphabet.separator] = 0
        _, last_trail = self._guide.advance(self._beams, ending)
        labels, beam = [], 0
        for steps in np.concatenate([*self._trails, last_trail])[::-1]:
            beam, token = steps[beam].tolist()
            if token != beam_kernel.STAYED:
                labels.append(token)
        return labels[:0:-1]
