import json

import jiwer
import meeteval
import numpy as np
import pytest
import sacrebleu
import soundfile

from rtsep.cli.main import main
from rtsep.scoring.sisdr import LIMIT_DB, si_sdr

# The examples of Papineni and others (2002).
GOOD = "It is a guide to action which ensures that the military always obeys the commands of the party"
POOR = "It is to insure the troops forever hearing the activity guidebook that party directs"
HUMANS = (
    "It is a guide to action that ensures that the military will forever heed Party commands",
    "It is the guiding principle which guarantees the military forces always being under the command of the Party",
    "It is the practical guide for the army always to heed the directions of the party",
)


@pytest.fixture
def score(tmp_path, capsys):
    """Runs `rtsep score` on files that hold `texts`, and gives what it printed."""

    def run(measure, *texts, flags=(), suffix=".txt", status=0):
        paths = [tmp_path / f"{number}{suffix}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode()) if isinstance(text, str) else soundfile.write(path, text, 16000, "FLOAT")
        assert main(["score", measure, *map(str, paths), *flags]) == status
        printed = capsys.readouterr()
        assert len(printed.err.splitlines()) == bool(status)
        return printed.err or printed.out

    return run


def sentences(seed, count=20):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(["a", "big", "cat", "did"], random.integers(3, 12))) for _ in range(count)]


def event(talker, start, text, final=True):
    return json.dumps({"topic": f"text/{talker}/", "talker": talker, "start": start, "text": text, "final": final})


def test_wer_shows_the_alignment_and_ignores_case_and_punctuation(score):
    printed = score("wer", "The cat sat on the mat.", "well the cat sit on mat")
    assert "REF: **** the cat sat on the mat\nHYP: well the cat sit on *** mat\n" in printed
    assert printed.endswith("WER 50.00% (words 6, substituted 1, deleted 1, inserted 1)\n")


def test_wer_agrees_with_jiwer_however_the_files_were_saved(score):
    said, heard = sentences(1), sentences(2)
    expected = f"WER {100 * jiwer.wer(said, heard):.2f}% "
    assert expected in score("wer", "\n".join(said), "\n".join(heard))
    assert expected in score("wer", "\ufeff" + "\r\n\r\n".join(said).upper(), "\n" + "\n".join(heard) + "\n\n")


def test_an_empty_line_is_an_empty_hypothesis(score):
    assert "deleted 2" in score("wer", "one\ntwo three\nfour\n", "one\n\nfour\n")


def test_texts_that_break_their_lines_differently_need_whole(score):
    assert "0.txt has 2" in score("wer", "one two\nthree", "one two three", status=2)
    assert "WER 0.00%" in score("wer", "one two\nthree", "one two three", flags=["--whole"])


def test_wer_by_talker_agrees_with_meeteval(score):
    said = {"ann": sentences(3), "bob": sentences(4)}
    heard = {"ann": said["ann"][:15] + sentences(5, 3), "bob": sentences(6, 4) + said["bob"][2:], "eve": ["a cat"]}
    reference = [f"{talker.upper()}: {line}" for talker, lines in said.items() for line in lines]
    finals = [event(talker, start, line) for talker, lines in heard.items() for start, line in enumerate(lines)]
    events = ['{"topic": "speakers/"}', event("ann", 0, "a partial", final=False), "", *reversed(finals)]
    printed = score("wer", "\n".join(reference), "\n".join(events), suffix=".jsonl")
    said, heard = ({talker: " ".join(lines) for talker, lines in texts.items()} for texts in (said, heard))
    for talker in said:
        expected = meeteval.wer.siso_word_error_rate(said[talker], heard[talker])
        assert f"\n{talker}: WER {100 * expected.error_rate:.2f}% " in printed
    assert "\neve: WER undefined (words 0, substituted 0, deleted 0, inserted 2)" in printed
    assert f"\nWER {100 * meeteval.wer.cp_word_error_rate(said, heard).error_rate:.2f}% " in printed


@pytest.mark.parametrize(
    ("reference", "events", "complaint"),
    [
        ("ann: hello\nno name", "", "0.jsonl:2: expected `talker: words`"),
        ("ann: hello", event("ann", 0, "hello") + '\n{"topic": "te', "1.jsonl:2: not a line of JSON"),
        ("ann: hello", '{"topic": "text/ann/"}', "1.jsonl:1: not one of rtsep's messages"),
        ("ann:", "", "the reference has no words"),
    ],
)
def test_a_malformed_file_is_named_with_the_line_and_the_cause(reference, events, complaint, score):
    assert complaint in score("wer", reference, events, suffix=".jsonl", status=2)


@pytest.mark.parametrize(
    ("references", "candidate", "unigrams", "bigrams"),
    [
        (HUMANS, GOOD, "17/18", "10/17"),
        (HUMANS, POOR, "8/14", "1/13"),
        (HUMANS, "of the", "2/2", "1/1"),
        (("The cat is on the mat", "There is a cat on the mat"), "the the the the the the the", "2/7", "0/6"),
        (("I always do", "I invariably do", "I perpetually do"), "I always invariably perpetually do", "5/5", "2/4"),
    ],
)
def test_bleu_clips_its_precisions_as_in_the_worked_examples(references, candidate, unigrams, bigrams, score):
    printed = score("bleu", *references, candidate, flags=["--lowercase"])
    assert printed.startswith(f"1-gram precision {unigrams}\n2-gram precision {bigrams}\n")


def test_bleu_penalises_brevity_against_the_closest_reference(score):
    penalty = np.exp(1 - 16 / 6)
    printed = score("bleu", *HUMANS, "It is a guide to action")
    assert printed.endswith(
        f"brevity penalty {penalty:.3f} (length 6, reference length 16)\nBLEU {100 * penalty:.2f}\n"
    )


def test_bleu_agrees_with_sacrebleu(score):
    *references, candidates = (sentences(seed) for seed in (7, 8, 9))
    printed = score("bleu", *("\n".join(lines) for lines in (*references, candidates)))
    assert printed.endswith(f"BLEU {sacrebleu.corpus_bleu(candidates, references).score:.2f}\n")


def test_si_sdr_ignores_scale_and_gives_the_improvement(score, tmp_path):
    own, other = (np.sin(2 * np.pi * hertz * np.arange(16000) / 16000) / 4 for hertz in (200, 300))
    soundfile.write(tmp_path / "mix.wav", own + 2 * other, 16000, "FLOAT")
    printed = score("sisdr", own, -3 * (own + other / 10), suffix=".wav", flags=["--mixture", f"{tmp_path}/mix.wav"])
    assert printed == "SI-SDR 20.00 dB\nimprovement 26.02 dB\n"
    assert (si_sdr(own, own), si_sdr(0 * own, own)) == (LIMIT_DB, -LIMIT_DB)
    assert "has 100 samples" in score("sisdr", own, own[:100], suffix=".wav", status=2)
    assert "silent" in score("sisdr", 0 * own, own, suffix=".wav", status=2)
