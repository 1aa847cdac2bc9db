import gzip
import math
import sys

import numpy as np
import pocketsphinx
import pytest

from rtsep.cli.main import main
from rtsep.errors import InputError
from rtsep.text.ctc.beam import BeamSearch, Guide
from rtsep.text.ctc.loading import language_models
from rtsep.text.lm.arpa import read_arpa
from rtsep.text.lm.english import english_path
from rtsep.text.lm.kneser_ney import estimate
from rtsep.text.settings import ENGLISH_CTC_MODEL, TextSettings
from tests.text.spelled import ALPHABET, frames

TEXT = "The cat sat on the mat. The dog sat on the cat!\nA cat, a dog and a mat.\nThe cat sat."
ARPA = """\\data\\
ngram 1=3
ngram 2=1

\\1-grams:
-99\t<s>\t-0.5
-0.3\tcat\t-0.2
-0.6\tcafé

\\2-grams:
-0.1\t<s> cat

\\end\\
"""


def read(text, directory):
    path = directory / "model.arpa"
    path.write_bytes(text.encode())
    return read_arpa(path)


def log_prob_of(words, model):
    """As the beam search counts it."""
    search = BeamSearch(Guide(ALPHABET, [model], lm_weight=1.0))
    search.push(frames("_".join(" ".join(words) + " ")))
    return search._beams[0]["finished_score"]


def sphinx_log_prob_of(words, path):
    model, sentence = pocketsphinx.NGramModel.readfile(str(path)), ["<s>", *words]
    return sum(model.prob(sentence[end::-1][:3]) for end in range(1, len(sentence))) * math.log(1.0001)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_after_any_context_the_probabilities_sum_to_one(order):
    listing = estimate([TEXT], order)

    def probability(ngram):
        if ngram in listing[len(ngram) - 1]:
            return 10 ** listing[len(ngram) - 1][ngram][0]
        return 10 ** listing[len(ngram) - 2].get(ngram[:-1], (0, 0))[1] * probability(ngram[1:])

    for context in [(), *(ngram for ngrams in listing[:-1] for ngram in ngrams)]:
        assert sum(probability(context + word) for word in listing[0]) == pytest.approx(1)


def test_a_word_that_follows_many_others_beats_a_commoner_one_that_follows_one():
    unigrams = estimate(["san francisco\n" * 9 + "my glasses\nher glasses\nhis glasses"], 2)[0]
    assert unigrams["glasses",][0] > unigrams["francisco",][0]


def test_another_reader_gets_the_same_probabilities_from_what_rtsep_lm_writes(tmp_path):
    (tmp_path / "notes.txt").write_text(TEXT)
    assert main(["lm", str(tmp_path / "notes.txt"), "--out", str(tmp_path / "notes.arpa")]) == 0
    words = ["the", "cat", "sat", "on", "a", "dog", "the", "mat"]
    expected = sphinx_log_prob_of(words, tmp_path / "notes.arpa")
    assert log_prob_of(words, read_arpa(tmp_path / "notes.arpa")) == pytest.approx(expected, abs=0.01)


def test_the_english_model_gives_what_its_own_library_gives():
    (model,) = language_models(TextSettings(model=ENGLISH_CTC_MODEL))
    words = ["i'm", "going", "to", "the", "purple", "zebra", "of", "new", "york", "city"]
    assert log_prob_of(words, model) == pytest.approx(sphinx_log_prob_of(words, english_path()), abs=0.01)


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + ARPA,
        ARPA.replace("\n", "\r\n"),
        ARPA.replace("\n", " \n\n"),
        ARPA.upper(),
        ARPA.replace("\t", "  "),
        ARPA.replace("é", "e\u0301"),
        "made by another tool\n" + ARPA.rstrip(),
    ],
)
def test_the_way_an_arpa_file_was_saved_changes_nothing(variant, tmp_path):
    np.testing.assert_array_equal(read(variant, tmp_path).ngrams, read(ARPA, tmp_path).ngrams)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("\\data\\", "data", r":13: expected \\data\\ but found the end"),
        ("ngram 1=3", "ngram one", ":2: expected `ngram 1=COUNT`"),
        ("ngram 1=3", "ngram 1=4", ":10: found 3 1-grams where the header promises 4"),
        ("-0.3", "often", ":7: 'often' is not a log probability"),
        ("-0.3", "0.5", ":7: '0.5' is not a log probability"),
        ("-0.2", "nan", ":7: 'nan' is not a back-off weight"),
        ("<s> cat", "cat", ":11: expected a log probability, 2 word"),
        ("<s> cat", "<s> dog", ":11: 'dog' is not among the 1-grams"),
        ("\n\\end\\\n", "", r":11: expected \\end\\"),
        (ARPA, "", r":1: expected \\data\\ but found the end"),
    ],
)
def test_a_malformed_arpa_file_is_named_with_the_line_and_the_cause(right, wrong, complaint, tmp_path):
    with pytest.raises(InputError, match="model.arpa" + complaint):
        read(ARPA.replace(right, wrong), tmp_path)


@pytest.mark.parametrize(("text", "out"), [("... !", "new.arpa"), ("words", "notes.txt"), ("words", "no/new.arpa")])
def test_a_refused_lm_command_leaves_everything_as_it_was(text, out, tmp_path, capsys):
    notes = tmp_path / "notes.txt"
    notes.write_text(text)
    assert main(["lm", str(notes), "--out", str(tmp_path / out)]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert list(tmp_path.iterdir()) == [notes]
    assert notes.read_text() == text


def test_a_gzipped_model_reads_as_the_plain_one(tmp_path):
    (tmp_path / "model.arpa.gz").write_bytes(gzip.compress(ARPA.encode()))
    assert read_arpa(tmp_path / "model.arpa.gz").ngrams.tobytes() == read(ARPA, tmp_path).ngrams.tobytes()


def test_a_gzipped_model_that_is_cut_short_or_too_large_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "model.arpa.gz"
    path.write_bytes(gzip.compress(ARPA.encode())[:-20])
    with pytest.raises(InputError, match="not a whole gzip file"):
        read_arpa(path)
    path.write_bytes(gzip.compress(ARPA.encode()))
    monkeypatch.setattr("rtsep.text.lm.arpa.MAX_BYTES", 50)
    with pytest.raises(InputError, match="limit"):
        read_arpa(path)


def test_without_pocketsphinx_the_users_model_stands_alone(tmp_path, monkeypatch):
    (tmp_path / "model.arpa").write_text(ARPA, encoding="utf-8")
    settings = TextSettings(language_model=tmp_path / "model.arpa")
    assert len(language_models(settings)) == 2
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    assert len(language_models(settings)) == 1
