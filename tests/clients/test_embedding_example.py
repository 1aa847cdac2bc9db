import subprocess
import sys

import soundfile

from rtsep.scoring.sisdr import si_sdr
from tests.clients.harness import REPOSITORY
from tests.synthetic import speech


def test_the_embedding_example_separates_a_mixture(voices_dir, tmp_path):
    parts = {"low": speech("low", 4, seed=1), "high": speech("high", 4, seed=2)}
    mixture = sum(parts.values())
    soundfile.write(tmp_path / "mixture.wav", mixture, 16000, subtype="FLOAT")
    example = REPOSITORY / "examples/embed_engine.py"
    subprocess.run([sys.executable, example, "mixture.wav", voices_dir, *parts], cwd=tmp_path, check=True)
    for talker, part in parts.items():
        stream, _ = soundfile.read(tmp_path / f"{talker}.wav", dtype="float32")
        assert si_sdr(stream, part) > si_sdr(mixture, part) + 3
