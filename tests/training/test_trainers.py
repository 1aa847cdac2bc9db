"""Each trainer's command, for a few steps. They lie outside the product, so nothing else would notice them break."""

import shutil
from argparse import Namespace

import numpy as np
import pytest
import torch

from rtsep.speakers.cohort import COHORT_PATH
from rtsep.voiceprint.network import WEIGHTS_PATH, load_weights, shipped_weights, unit, voiceprint
from rtsep.voiceprint.shape import BANDS, DIMENSIONS
from rtsep.voices.archive import read_voice
from rtsep.voices.store import BACKGROUND_PATH
from training import background, cohort
from training.pieces import UNFINISHED
from training.refiner.scoring import score
from training.shipping import ship_if_better
from training.steps import Steps
from training.voiceprint.__main__ import main as train_voiceprint
from training.voiceprint.export import export
from training.voiceprint.hearings import whitening
from training.voiceprint.network import VoiceprintNetwork


def test_a_run_in_pieces_ends_where_a_whole_one_does(tmp_path):
    def run(work, piece_minutes):
        torch.manual_seed(0)
        network, inputs = torch.nn.Linear(4, 3), torch.randn(8, 4)
        options = Namespace(work=tmp_path / work, steps=25, minutes=np.inf, reports=1, piece_minutes=piece_minutes)
        steps = Steps(network, [network.weight], 0.1, options)
        list(steps.run(lambda: (network(inputs) - 1).square().mean(), 0.5))
        return steps.average.state_dict()

    for _ in range(2):
        with pytest.raises(SystemExit, match=str(UNFINISHED)):
            run("pieces", 0)
    torch.testing.assert_close(run("pieces", 0), run("whole", np.inf))


def test_the_voiceprint_takes_steps_and_the_engine_reads_it(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("training.voiceprint.sources._ROOMS", 2)
    monkeypatch.setattr("training.voiceprint.trials._TRIALS", 2)
    shipped = shutil.copy(WEIGHTS_PATH, tmp_path / "shipped.npz")
    train_voiceprint([data, f"--work={tmp_path}", f"--shipped={shipped}", "--steps=2", "--batch=21"])
    made = load_weights(tmp_path / "weights.npz")
    assert made.panels.shape == shipped_weights().panels.shape
    assert np.isfinite(made.scales_and_biases).all()
    assert "the shipped one, which scored" in capsys.readouterr().out


def test_only_a_better_score_replaces_a_shipped_file(tmp_path):
    (made := tmp_path / "made").write_text("new")
    (shipped := tmp_path / "shipped").write_text("old")
    for made_score, kept in (0.9, "old"), (1, "old"), (1.1, "new"):
        ship_if_better(made, shipped, made_score, 1)
        assert shipped.read_text() == kept


def test_a_refiner_that_has_fallen_in_one_kind_of_scene_is_not_better_whatever_it_gains_in_another():
    shipped = {"desk": 5.0, "studio": 9.0}
    assert score({"desk": 8.0, "studio": 8.9}, shipped) < score(shipped, shipped) == 7
    assert score({"desk": 5.4, "studio": 9.0}, shipped) == pytest.approx(7.2)


def test_the_cohort_has_a_voiceprint_for_each_speaker_who_trains(data, tmp_path):
    cohort.main([data, f"--shipped={tmp_path / 'cohort.npz'}"])
    with np.load(tmp_path / "cohort.npz") as made, np.load(COHORT_PATH) as shipped:
        assert {name: made[name].dtype for name in made} == {name: shipped[name].dtype for name in shipped}
        assert made["voiceprints"].shape == (4, shipped["voiceprints"].shape[1])
        assert np.isfinite(made["whitening"]).all()


def test_whitening_makes_one_speaker_vary_alike_in_every_direction():
    rng = np.random.default_rng(0)
    rooms = rng.normal(size=(500, 5, 3)) @ [[3, 3, 0], [-1, 1, 0], [0, 0, 2]]
    rows = whitening(rooms + 9 * rng.normal(size=(500, 1, 3)))
    variances = np.linalg.eigvalsh(np.cov(rows @ rooms.reshape(-1, 3).T))
    assert variances.max() < 1.5 * variances.min()


def test_a_whitening_that_is_folded_into_the_network_acts_on_its_voiceprints(tmp_path):
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), VoiceprintNetwork()
    rows, features = rng.normal(size=(DIMENSIONS, DIMENSIONS)), rng.uniform(-9, 0, (60, BANDS))
    torch.nn.init.normal_(network.last.norm.bias, std=0.1)
    export(network, tmp_path / "plain.npz")
    export(network, tmp_path / "whitened.npz", rows)
    plain, whitened = (voiceprint(features, load_weights(tmp_path / f"{name}.npz")) for name in ("plain", "whitened"))
    assert whitened @ unit(rows @ plain) > 0.999


def test_a_built_in_voice_that_fits_held_out_speakers_better_replaces_the_shipped_one(data, tmp_path):
    shipped = shutil.copy(BACKGROUND_PATH, tmp_path / "shipped.voice")
    background.main([data, f"--work={tmp_path}", f"--shipped={shipped}"])
    assert 40 < read_voice(shipped, "others").speech_seconds < 72


def test_a_folder_that_was_not_prepared_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        background.main([str(tmp_path)])
    assert "python -m training.prepare" in capsys.readouterr().err
