"""The adapter's trainer, and its Whisper against the runtimes that rtsep uses."""

import shutil

import numpy as np
import pytest
import torch

from rtsep.signal.framing import HOP, RATE
from rtsep.text.models import converted
from rtsep.text.settings import DEFAULT_MODEL
from rtsep.text.whisper.adapter import ADAPTER_PATH, FIRST_LAYER, AdaptedEncoder
from rtsep.text.whisper.features import Features
from rtsep.text.whisper.model import WhisperModel
from tests.spoken import MAN, WOMAN, spoken
from tests.training.downloads import write
from training.adapter.__main__ import main
from training.adapter.examples import routed
from training.adapter.network import Adapter
from training.adapter.whisper import Whisper

SENTENCE = "The parcel has not come yet."


@pytest.fixture(scope="module")
def whisper():
    return Whisper(converted(DEFAULT_MODEL))


@torch.no_grad()
def test_the_shipped_encoder_is_the_one_that_was_trained(whisper):
    stream = spoken(WOMAN, SENTENCE)
    features = Features(80).beside(stream, stream + spoken(MAN)[: len(stream)], 4 * RATE)
    trained, stock = (
        whisper.frames(torch.from_numpy(features), adapter).numpy()
        for adapter in (Adapter(whisper.weights).load(ADAPTER_PATH), Adapter(whisper.weights))
    )
    made = AdaptedEncoder(converted(DEFAULT_MODEL)).frames(features)
    assert np.linalg.norm(made - trained) < 0.4 * np.linalg.norm(made - stock)


def test_its_decoder_chooses_as_ctranslate2_does(whisper):
    model = WhisperModel(converted(DEFAULT_MODEL), patient=True)
    frames = model.encode(spoken(WOMAN, SENTENCE), 12 * RATE)
    text = model.decode(frames, "en", [], 20).tokens
    log_probs = whisper.log_probs(*map(torch.tensor, (frames, model.start("en"), text)))
    assert log_probs.argmax(dim=1)[:-1].tolist() == text and len(text) > 5


def test_someone_alone_is_given_the_microphones_sound():
    parts = np.random.default_rng(0).standard_normal((3, 400 * HOP), np.float32)
    parts[1, : 200 * HOP] = 0
    streams, alone, both = routed(parts[:2], parts), slice(150 * HOP), slice(200 * HOP, None)
    assert np.allclose(streams[0, alone], parts.sum(axis=0)[alone]) and not streams[1, alone].any()
    assert np.allclose(streams[:, both], parts[:2, both])


def test_it_trains(data, tmp_path, monkeypatch, capsys):
    root = shutil.copytree(data, tmp_path / "data")
    for number, path in enumerate(sorted(root.glob("readers/*/*.flac"))):  # Whisper must understand them
        write(path, np.resize(spoken((WOMAN, MAN)[number % 2]), 20 * RATE))
    monkeypatch.setattr("training.adapter.__main__.KINDS", ["table"])
    monkeypatch.setattr("training.refiner.scenes.SCENES", 2)
    shipped = shutil.copy(ADAPTER_PATH, tmp_path / "shipped.npz")
    command = [str(root), f"--work={tmp_path}", f"--shipped={shipped}", "--jobs=1"]
    main([*command, "--sittings=1", "--development-sittings=1", "--steps=2", "--batch=1", "--reports=1"])
    assert "step 2" in capsys.readouterr().out
    with np.load(tmp_path / "adapter.npz") as made:
        assert all(0 < np.abs(made[name]).max() < 0.01 for name in (FIRST_LAYER, "encoder/layer_5/ffn/linear_1/up"))
