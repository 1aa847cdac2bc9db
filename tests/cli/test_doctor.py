import subprocess

import numpy as np
import pytest
import soundfile

from rtsep import InputError
from rtsep.app import checks
from rtsep.signal.framing import RATE
from tests.clients.harness import installed
from tests.synthetic import speech
from tests.virtual_microphone import VirtualMicrophone


def rtsep(air, *arguments):
    return subprocess.run([installed("rtsep"), *arguments], env=air.environment, capture_output=True, text=True)


def verdicts(done):
    return {line[6:18].strip(): (line[:4].strip(), line[20:]) for line in done.stdout.splitlines()}


def test_devices_marks_the_default_and_says_when_there_is_none():
    with VirtualMicrophone() as air:
        listed = rtsep(air, "devices").stdout
        (default,) = [line for line in listed.splitlines() if "[default]" in line]
        assert "air.monitor (sound server" in default and "default (ALSA" in listed
        air.unplug()
        done = rtsep(air, "devices")
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "no microphone" in done.stderr


def test_doctor_reports_on_every_part(voices_dir, tmp_path):
    soundfile.write(tmp_path / "talk.wav", np.tile(speech("mid", 3, seed=0), 40), RATE)
    with VirtualMicrophone() as air:
        air.play(tmp_path / "talk.wav")
        found = verdicts(rtsep(air, "doctor", "--voices", voices_dir))
    assert [found[name][0] for name in ("PortAudio", "microphone", "voices")] == ["ok"] * 3
    assert "low (" in found["voices"][1]
    # Their verdicts depend on this machine's load.
    assert "hop takes" in found["separation"][1] and "each second of speech" in found["speech model"][1]


def test_doctor_goes_on_past_failures_and_exits_1(tmp_path):
    with VirtualMicrophone() as air:
        done = rtsep(air, "doctor", "--voices", tmp_path, "--no-text")
    found = verdicts(done)
    assert done.returncode == 1 and list(found) == ["PortAudio", "microphone", "voices", "separation"]
    assert found["microphone"][0] == "FAIL" and "muted" in found["microphone"][1]
    assert found["voices"][0] == "ok" and "rtsep enroll" in found["voices"][1]


def test_a_cpu_that_cannot_keep_up_fails(monkeypatch):
    monkeypatch.setattr(checks, "_MAX_ENGINE_LOAD", 1e-6)
    with pytest.raises(InputError, match="too slow"):
        checks.check_separation_speed()
