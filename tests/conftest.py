import os
import shutil
from pathlib import Path

import pytest

from rtsep import VoiceFolder, enroll, save_voice
from rtsep.kernels.first_start import import_all
from tests.speaker_models import tiny_model
from tests.synthetic import PITCH_HZ_AND_TRACT, speech


def pytest_configure():
    """The engine is compiled now, so that no test's patience with a command goes on that."""
    import_all(["rtsep.app.ensemble", "rtsep.diarisation.segmentation_network"], meanwhile=lambda: None)
    if not shutil.which("nvidia-smi"):
        os.environ["TRITON_INTERPRET"] = "1"  # it is read when torch first imports Triton


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "air" in item.fixturenames:
            item.add_marker("alone")


@pytest.fixture(scope="session")
def voices_dir(tmp_path_factory):
    """Holds the voices low, mid and high. Tests that change voices must work on a copy."""
    directory = tmp_path_factory.mktemp("voices")
    for talker in PITCH_HZ_AND_TRACT:
        save_voice(enroll(talker, [speech(talker, 60, seed=1000)]), directory)
    return directory


@pytest.fixture(scope="session")
def voices(voices_dir):
    return VoiceFolder(voices_dir)


@pytest.fixture(scope="session")
def corpus():
    """A directory of recorded speech that holds librispeech/, arctic/, grid/ and meetings/."""
    root = Path(os.environ.get("RTSEP_CORPUS", Path(__file__).parents[2] / "shared" / "speech"))
    if not root.is_dir():
        pytest.skip("needs recorded speech: set RTSEP_CORPUS")
    return root


@pytest.fixture(scope="session")
def tiny_speaker_model(tmp_path_factory):
    """The path of a speaker model that CI can have."""
    path = tmp_path_factory.mktemp("speaker-model") / "tiny.onnx"
    path.write_bytes(tiny_model())
    return path


@pytest.fixture(scope="session")
def campplus():
    """The path of CAM++."""
    if not (path := Path(os.environ.get("RTSEP_SPEAKER_MODEL", ""))).is_file():
        pytest.skip("needs CAM++: set RTSEP_SPEAKER_MODEL to its ONNX file")
    return path
