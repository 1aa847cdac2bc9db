"""The refiner's meetings and its trainer, on synthetic speech."""

import shutil

import numpy as np
import pytest
import torch

from rtsep import Settings
from rtsep.separation.refiner.hindsight import NETWORK_PATH
from rtsep.separation.refiner.refiner import WEIGHTS_PATH
from rtsep.separation.refiner.shape import SIGNATURE_HINTS
from rtsep.signal.framing import HOP, RATE
from tests import synthetic
from tests.training.downloads import said
from training.data.talks import Reciter
from training.data.timings import TimedSpan, condensed
from training.hindsight import export as hindsight
from training.pieces import UNFINISHED
from training.refiner.__main__ import main
from training.refiner.batches import some_changes, stretch
from training.refiner.examples import meeting_examples, pair_example
from training.refiner.meetings import Meeting
from training.refiner.network import empty_state
from training.refiner.scenes import RefinerScene
from training.refiner.seating import UNSEATED, channel_sounds, hop_powers, worths
from training.refiner.store import SCENE_HOPS, Store
from training.refiner.teacher import Teacher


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


def test_the_taught_targets_are_the_hindsight_refiners_answers_in_either_seating(tmp_path, voices):
    parts = np.stack([25 * synthetic.speech(name, 12, seed=3)[: SCENE_HOPS * HOP] for name in ("low", "high")])
    scene = RefinerScene(np.vstack([parts, 0 * parts[:1]]), (voices["low"], voices["high"]), Settings(), 1)
    np.savez(path := tmp_path / "desk-0.npz", **pair_example(scene))
    (store := Store(1, Teacher(tmp_path / "taught"))).add(path)
    zeros, teacher = torch.zeros(3, dtype=torch.int64), hindsight.loaded(NETWORK_PATH).eval()
    whole = stretch(store, zeros[:1], zeros[:1], int(store.arrays["hops"][0]))
    with torch.no_grad():
        answers = teacher(whole.spectra, *teacher.told(whole), empty_state(1, "cpu"))[0][100:300, 0]
    crossed, remixed = torch.tensor([[False, True, False], [False, False, True]])
    changes = some_changes(3, torch.tensor(0))._replace(crossed=crossed, remixed=remixed)
    batch = stretch(store, zeros, zeros + 100, 200, changes)
    error = (batch.targets[:, 0] - answers).norm()
    assert (batch.taught[:, 0] - answers).norm() < 0.6 * error  # as sound, they lose what no sound could have
    assert torch.equal(batch.taught[:, 1], batch.taught[:, 0].flip(1))
    assert torch.equal(batch.taught[:, 2], batch.targets[:, 2])


def test_it_trains_in_pieces_and_its_kernels_agree_with_torch(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("training.refiner.sittings._MEETING_SCENES", 1)
    monkeypatch.setattr("training.refiner.__main__.KINDS", ["meeting", "table"])
    monkeypatch.setattr("training.refiner.scenes.SCENES", 1)
    shipped = shutil.copy(WEIGHTS_PATH, tmp_path / "shipped.npz")
    command = [data, f"--work={tmp_path}", f"--shipped={shipped}", "--further", "--jobs=1", "--piece-minutes=0"]
    command += ["--sittings=2", "--development-sittings=1", "--steps=12", "--batch=1", "--reports=1", "--taught"]
    for progress in ("1 of 1 sittings", "1 of 2 sittings", "2 of 2 sittings", "83% of the steps"):
        with pytest.raises(SystemExit, match=str(UNFINISHED)):
            main(command)
        assert progress in capsys.readouterr().out
    main(command)  # its export compares the two
    assert "step 12" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.glob("scenes/*/*")) == ["meeting-0.npz", "table-0.npz"]
    with np.load(WEIGHTS_PATH) as old, np.load(tmp_path / "weights.npz") as new:
        assert 0 < np.abs(new["low_out.weight"] - old["low_out.weight"]).max() < 0.01
