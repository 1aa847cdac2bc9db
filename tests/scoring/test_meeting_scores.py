import json
import sys

import numpy as np
import pytest
import soundfile

from rtsep.cli.main import main


@pytest.fixture
def score(tmp_path, capsys, monkeypatch):
    """Writes `files`, runs `rtsep score ... --json`, and gives the figures or the complaint."""
    monkeypatch.chdir(tmp_path)

    def run(files, *arguments, status=0):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        assert main(["score", *arguments, "--json"]) == status
        printed = capsys.readouterr()
        assert len(printed.err.splitlines()) == bool(status)
        return printed.err or json.loads(printed.out)

    return run


def rttm(recording, *turns):
    return "".join(f"SPEAKER {recording} 1 {at} {length} <NA> <NA> {who} <NA> <NA>\n" for who, at, length in turns)


def finals(**texts):
    fields = {"topic": "text/x/", "final": True, "start": 0}
    return "".join(json.dumps(fields | {"talker": name, "text": text}) + "\n" for name, text in texts.items())


TRUE_TURNS = ("ann", 0, 6), ("bob", 5, 4)
FOUND_TURNS = ("guest-2", 0, 7), ("guest-1", 7, 2.5)


def test_der_counts_each_kind_of_error_under_the_best_match_of_talkers(score):
    figures = score({"a": rttm("talk", *TRUE_TURNS), "b": rttm("live", *FOUND_TURNS)}, "der", "a", "b")
    expected = {"speech_seconds": 10, "missed_seconds": 1, "false_alarm_seconds": 0.5, "confused_seconds": 1}
    assert figures == pytest.approx({"der_percent": 25, **expected})


def test_a_collar_skips_either_side_of_a_true_boundary(score):
    files = {"a": rttm("talk", ("ann", 1, 4)), "b": rttm("talk", ("x", 0.8, 4.4))}
    assert score(files, "der", "a", "b", "--collar", "0.25")["der_percent"] == 0
    assert score(files, "der", "a", "b", "--collar", "0.1")["false_alarm_seconds"] == pytest.approx(0.2)


def test_der_matches_the_recordings_of_a_folder_by_name_and_one_not_heard_is_missed(score):
    files = {"all.rttm": rttm("one", *TRUE_TURNS) + rttm("two", *TRUE_TURNS), "out/two/transcript.rttm": ""}
    figures = score(files | {"out/one/transcript.rttm": rttm("one", *FOUND_TURNS)}, "der", "all.rttm", "out")
    assert [part["der_percent"] for part in figures["parts"].values()] == pytest.approx([25, 100])
    assert figures["der_percent"] == pytest.approx(62.5)


@pytest.mark.parametrize(
    ("found", "complaint"),
    [
        ("SPEAKER talk 1 soon 2 <NA> <NA> ann", "b:1: not a SPEAKER line"),
        (rttm("talk", ("ann", 1, "nan")), "b:1: not a SPEAKER line"),
        (rttm("talk", *FOUND_TURNS) + rttm("other", *FOUND_TURNS), "'other' is not in a"),
    ],
)
def test_a_bad_rttm_is_named(found, complaint, score):
    assert complaint in score({"a": rttm("talk", *TRUE_TURNS), "b": found}, "der", "a", "b", status=2)


def test_cpwer_forgives_the_names_but_not_a_word_under_the_wrong_one(score):
    files = {"a.txt": "ann: one two three\nbob: four", "b.jsonl": finals(bob="One, two.", eve="Three four")}
    assert score(files, "cpwer", "a.txt", "b.jsonl")["cpwer_percent"] == 50
    assert score(files, "wer", "a.txt", "b.jsonl")["wer_percent"] == 175
    assert score(files | {"b.jsonl": ""}, "cpwer", "a.txt", "b.jsonl")["deleted"] == 4


@pytest.mark.parametrize("measure", ["wer", "cpwer"])
def test_a_folder_is_scored_as_all_errors_over_all_words(measure, score):
    said = {"said/one.txt": "ann: yes", "said/two.txt": "ann: a b c"}
    heard = {"out/one/events.jsonl": finals(ann="no"), "out/two.jsonl": finals(ann="a b c")}
    figures = score(said | heard, measure, "said", "out")
    assert (figures[f"{measure}_percent"], len(figures["parts"])) == (25, 2)
    assert "three.txt: nothing to score" in score({"said/three.txt": "ann: hi"}, measure, "said", "out", status=2)


def test_whispers_normalisation_forgives_fillers_and_the_spelling_of_numbers(score):
    files = {"a": "um I'm twenty one mister Smith", "b": "I am 21, Mr. Smith."}
    assert score(files, "wer", "a", "b")["wer_percent"] > 50
    assert score(files, "wer", "a", "b", "--normalise")["wer_percent"] == 0


def test_chinese_is_scored_by_the_character(score):
    assert score({"a": "今天很好。", "b": "今天不好"}, "wer", "a", "b")["wer_percent"] == 25


def test_a_folder_of_streams_gives_each_score_and_their_mean(score, tmp_path):
    own, other = (np.sin(2 * np.pi * hertz * np.arange(16000) / 16000) / 4 for hertz in (200, 300))
    for name, samples in {"a/ann": own, "a/bob": other, "b/ann": own + other / 10, "b/bob": own + other}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000, "FLOAT")
    figures = score({}, "sisdr", "a", "b")
    assert (figures["si_sdr_db"], figures["parts"]["ann"]["si_sdr_db"]) == pytest.approx((10, 20), abs=0.01)


def test_without_the_extra_the_error_says_how_to_install_it(score, monkeypatch):
    monkeypatch.setitem(sys.modules, "meeteval.wer", None)
    assert '".[score]"' in score({"a": "ann: hi"}, "cpwer", "a", "a", status=2)
