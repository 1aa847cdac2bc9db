import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

from rtsep.text.ctc import lattice
from rtsep.text.ctc.alphabet import Alphabet
from rtsep.text.ctc.beam import BeamSearch, Guide
from rtsep.text.lm import beam_kernel
from rtsep.text.lm.kneser_ney import estimate
from tests.text.spelled import ALPHABET, frames, model_of, random_frames

TWO_LETTERS = Alphabet(("", "", "a", "b"), blank=0, separator=1)
TEXT = "a b a\nab a b\nb b ab\nba a\na b b"
CAT_OR_CUT = {"a": 0.4, "u": 0.6}


def spelled(labels, alphabet):
    return "".join(alphabet.letters[label] or " " for label in labels)


def search(guide, log_probs, history=()):
    beam = BeamSearch(guide, history)
    beam.push(log_probs)
    return spelled(beam.best(), guide.alphabet)


def backed_off(listing, ngram):
    """log P(last word | the others), by the definition."""
    if ngram in listing[len(ngram) - 1]:
        return listing[len(ngram) - 1][ngram][0] * math.log(10)
    if len(ngram) == 1:
        return backed_off(listing, ("<unk>",)) + beam_kernel._UNKNOWN_LETTER_LOG_PROB * len(ngram[0])
    return listing[len(ngram) - 2].get(ngram[:-1], (0, 0))[1] * math.log(10) + backed_off(listing, ngram[1:])


def enumerated(log_probs):
    totals = defaultdict(lambda: -np.inf)
    for path in itertools.product(range(4), repeat=len(log_probs)):
        words = tuple(spelled(lattice.collapse(path, 0), TWO_LETTERS).split())
        totals[words] = np.logaddexp(totals[words], log_probs[range(len(path)), path].sum())
    return totals


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_beam_finds_what_enumeration_finds(seed, tmp_path):
    log_probs = random_frames(5, 4, seed)
    totals, listing = enumerated(log_probs), estimate([TEXT], 3)

    def guided(words):
        sentence = ("<s>", *words)
        log_prob = sum(backed_off(listing, sentence[:end][-3:]) for end in range(2, len(sentence) + 1))
        return totals[words] + 0.8 * log_prob + 1.5 * len(words)

    assert search(Guide(TWO_LETTERS, width=400), log_probs) == " ".join(max(totals, key=totals.get))
    guide = Guide(TWO_LETTERS, [model_of(TEXT, tmp_path)], lm_weight=0.8, word_bonus=1.5, width=400)
    assert search(guide, log_probs) == " ".join(max(totals, key=guided))


def test_many_weak_paths_beat_the_best_path():
    log_probs = frames({"_": 0.6, "a": 0.4}, {"_": 0.6, "a": 0.4})
    assert lattice.greedy(log_probs, 0) == []
    assert search(Guide(ALPHABET), log_probs) == "a"


def test_blocks_and_early_looks_change_nothing(tmp_path):
    guide = Guide(TWO_LETTERS, [model_of(TEXT, tmp_path)], 0.5, 1.0)
    log_probs = random_frames(200, 4, seed=0)
    beam = BeamSearch(guide)
    for block in np.split(log_probs, [0, 1, 7, 90, 91]):
        beam.push(block)
        beam.best()
    assert spelled(beam.best(), TWO_LETTERS) == search(guide, log_probs) != ""


def test_the_words_before_decide_a_doubtful_one(tmp_path):
    guide = Guide(ALPHABET, [model_of("feed the cat\nmind the cut\n" * 5, tmp_path)], lm_weight=1.0)
    doubtful = frames("the c", CAT_OR_CUT, "t")
    assert search(guide, np.concatenate([frames("fe_ed "), doubtful])) == "feed the cat"
    assert search(guide, doubtful, history=["feed"]) == "the cat"
    assert search(guide, doubtful, history=["mind"]) == "the cut"


def test_each_of_two_models_lends_its_words(tmp_path):
    guide = Guide(ALPHABET, [model_of("cat", tmp_path), model_of("dog", tmp_path)], lm_weight=1.0)
    assert search(guide, frames("c", CAT_OR_CUT, "t d", {"o": 0.4, "i": 0.6}, "g")) == "cat dog"


def test_a_clearly_spoken_word_needs_no_place_in_the_model(tmp_path):
    assert search(Guide(ALPHABET, [model_of("the cat", tmp_path)], 0.5), frames("the zorb")) == "the zorb"


def test_the_word_bonus_settles_a_doubtful_space():
    log_probs = frames("in", {" ": 0.5, "_": 0.5}, "to")
    assert [search(Guide(ALPHABET, word_bonus=bonus), log_probs) for bonus in (-1, 1)] == ["into", "in to"]


def test_a_hot_word_wins_when_it_is_close_but_its_beginning_gains_nothing():
    guide = Guide(ALPHABET, hot_words=["cat", "cattle"])
    assert search(guide, frames("c", {"a": 0.1, "u": 0.9}, "t")) == "cat"
    assert search(guide, frames("c", CAT_OR_CUT, "t_t")) == "cutt"
    assert search(guide, frames("cut")) == "cut"
