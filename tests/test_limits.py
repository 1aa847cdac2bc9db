"""Past a limit the refusal is quick and small: each of these runs under a cap on memory and on CPU time."""

import os
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import soundfile

from rtsep.engine.model import MAX_VOICES
from rtsep.signal.framing import RATE
from rtsep.voices.archive import MAX_UNPACKED_BYTES

_CAPS = {resource.RLIMIT_DATA: 1_500_000_000, resource.RLIMIT_CPU: 60}


def capped_refusal(*arguments):
    def cap():
        for kind, most in _CAPS.items():
            resource.setrlimit(kind, (most, most))

    command = [sys.executable, "-c", "from rtsep.cli.main import main; raise SystemExit(main())", *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, env=environment, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    return done.stderr


@pytest.fixture
def separate(tmp_path):
    soundfile.write(tmp_path / "mix.wav", np.zeros(RATE), RATE)
    return "separate", tmp_path / "mix.wav", "--out", tmp_path / "out", "--no-text"


def test_too_many_voices(separate, voices_dir, tmp_path):
    for number in range(MAX_VOICES + 1):
        (tmp_path / f"{number}.voice").symlink_to(voices_dir / "low.voice")
    assert f"limit is {MAX_VOICES}" in capped_refusal(*separate, "--voices", tmp_path)


def test_a_voice_file_that_unpacks_too_large(separate, tmp_path):
    with zipfile.ZipFile(tmp_path / "big.voice", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("band0/means.npy", bytes(MAX_UNPACKED_BYTES + 1))
    assert "256 MB" in capped_refusal(*separate, "--voices", tmp_path)


def test_a_grammar_that_explodes_when_written_out(separate, voices_dir, tmp_path):
    rules = "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;\n" for n in range(60))
    (tmp_path / "big.jsgf").write_text(f"public {rules}<r60> = yes;")
    assert "big.jsgf" in capped_refusal(*separate, "--voices", voices_dir, "--grammar", tmp_path / "big.jsgf")


def test_an_enrolment_of_ten_hours(tmp_path):
    with soundfile.SoundFile(tmp_path / "long.wav", "w", RATE, 1, "PCM_U8") as sound:
        sound.write(np.zeros(RATE))
    header = bytearray((tmp_path / "long.wav").read_bytes()[:44])
    header[4:8], header[40:44] = ((extra + 36_000 * RATE).to_bytes(4, "little") for extra in (36, 0))
    with (tmp_path / "long.wav").open("wb") as file:
        file.write(header)
        file.truncate(44 + 36_000 * RATE)  # a hole, which takes no room
    assert "at most 60" in capped_refusal("enroll", "ann", tmp_path / "long.wav", "--voices", tmp_path)
