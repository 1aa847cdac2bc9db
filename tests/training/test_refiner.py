"""The refiner's meetings and its trainer, on synthetic speech."""

import shutil

import numpy as np
import pytest

from rtsep.separation.refiner.refiner import WEIGHTS_PATH
from rtsep.separation.refiner.shape import SIGNATURE_HINTS
from rtsep.signal.framing import HOP, RATE
from tests.training.downloads import said
from training.data.talks import Reciter
from training.data.timings import TimedSpan, condensed
from training.pieces import UNFINISHED
from training.refiner.__main__ import main
from training.refiner.examples import meeting_examples
from training.refiner.meetings import Meeting
from training.refiner.seating import UNSEATED, channel_sounds, hop_powers, worths
from training.refiner.store import SCENE_HOPS


def test_a_meeting_is_cut_down_to_its_overlaps_of_speech_and_their_edges():
    spans = [(0, 0, 20, False), (1, 10, 10.5, False), (2, 14, 15, True), (1, 19, 30, False), (2, 40, 41, False)]
    kept = np.array(condensed([TimedSpan(*span) for span in spans]), float)
    assert kept == pytest.approx(np.array([(0, 0, 3.9, 0), (1, 1, 1.5, 0), (1, 2.9, 4.3, 0)]))


def test_a_reciter_goes_on_from_where_they_stopped():
    reciter, rng = Reciter(np.linspace(1, 2, 20 * RATE), 1), np.random.default_rng(0)
    first, second = reciter.say(2, rng), reciter.say(1, rng)
    assert (len(first), len(second)) == (2 * RATE, RATE)
    assert first.max() < second.min() < first.max() + 0.01


def test_a_voice_without_a_seat_goes_to_the_quieter_channel_and_only_the_overlap_counts_fully():
    levels, seats = np.zeros((3, 300), np.float32), np.repeat([[1], [0], [UNSEATED]], 300, axis=1)
    levels[0, :140], levels[1, 160:], levels[2, 60:80], levels[2, 240:260] = 1, 2, 3, 4
    channels = channel_sounds(np.repeat(levels, HOP, axis=1), seats)
    assert channels[:, [30 * HOP, 70 * HOP, 200 * HOP, 250 * HOP]].T.tolist() == [[0, 1], [3, 1], [2, 0], [2, 4]]
    assert channels.sum(axis=0)[::HOP] == pytest.approx(levels.sum(axis=0))
    assert worths(channels)[[30, 52, 70, 88, 200]] == pytest.approx([0.25, 0.7, 1, 0.7, 0.25])


def test_each_guest_is_the_target_of_the_seat_that_the_engine_gave_them():
    lead, speech = 12 * RATE, np.zeros((2, 12 * RATE + SCENE_HOPS * HOP), np.float32)
    for person, start, end in (0, 0.5, 6), (1, 6.5, 11.5), (0, 12, 18), (1, 16, 23):
        speech[person, round(start * RATE) : round(end * RATE)] = 25 * said(2 * person, end - start)
    noise = np.random.default_rng(0).normal(0, 0.01, speech.shape[1]).astype(np.float32)
    [made] = meeting_examples(Meeting(speech, 0 * speech, noise, lead // HOP))
    alike = np.corrcoef(made["parts"][:2], speech[:, lead:])[:2, 2:]
    assert sorted(alike.argmax(axis=1)) == [0, 1]
    assert alike.max(axis=1).min() > 0.95
    first, second = hop_powers(made["parts"][:2].astype(np.float32))[:, made["numbers"]]
    assert (
        np.average(np.sign(first - second) == np.sign(made["hints"][:, SIGNATURE_HINTS]), weights=abs(first - second))
        > 0.85
    )


def test_it_trains_in_pieces_and_its_kernels_agree_with_torch(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("training.refiner.sittings._MEETING_SCENES", 1)
    monkeypatch.setattr("training.refiner.__main__.KINDS", ["meeting", "table"])
    monkeypatch.setattr("training.refiner.scenes.SCENES", 1)
    shipped = shutil.copy(WEIGHTS_PATH, tmp_path / "shipped.npz")
    command = [data, f"--work={tmp_path}", f"--shipped={shipped}", "--further", "--jobs=1", "--piece-minutes=0"]
    command += ["--sittings=2", "--development-sittings=1", "--steps=12", "--batch=1", "--reports=1"]
    command += [f"--scenes={tmp_path / 'shared'}"]
    for progress in ("1 of 1 sittings", "1 of 2 sittings", "2 of 2 sittings", "83% of the steps"):
        with pytest.raises(SystemExit, match=str(UNFINISHED)):
            main(command)
        assert progress in capsys.readouterr().out
    main(command)  # its export compares the two
    assert "step 12" in capsys.readouterr().out
    kept = [path.parent.name for path in sorted(tmp_path.glob("shared/*/*-0.npz"))]
    assert kept == ["development-0-meeting", "training-0-meeting", "training-1-table"]
    with np.load(WEIGHTS_PATH) as old, np.load(tmp_path / "weights.npz") as new:
        assert 0 < np.abs(new["low_out.weight"] - old["low_out.weight"]).max() < 0.01
