import contextlib
import io
import os
import pty
import re
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import soundfile

from rtsep import VoiceFolder
from rtsep.app.enrolment.passage import PASSAGE
from rtsep.app.enrolment.reading_aloud import meter
from tests.cli.calling import contents, refusal, succeed, wav
from tests.clients.harness import installed
from tests.synthetic import speech
from tests.virtual_microphone import VirtualMicrophone


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Two recordings of 20 s."""
    folder = tmp_path_factory.mktemp("takes")
    for seed in (1, 2):
        wav(folder / f"{seed}.wav", speech("low", 20, seed))
    return folder


def seconds_of(name, directory):
    return VoiceFolder(directory)[name].speech_seconds


def test_a_directory_is_enrolled_and_the_voice_is_appraised_against_the_others(takes, tmp_path):
    folder = tmp_path / "voices"
    assert "too like" not in succeed("enroll", "low", takes / "1.wav", takes / "2.wav", "--voices", folder)
    (folder / "broken.voice").write_text("not a voice")
    report = succeed("enroll", "twin", "--voices", folder, takes)
    assert seconds_of("twin", folder) == pytest.approx(40, abs=3)
    assert re.search(r"quality: \w+ \(.*--add", report)
    assert "too like low:" in report


def test_an_existing_voice_is_kept_extended_or_replaced_as_asked(takes, voices_dir, tmp_path):
    folder = shutil.copytree(voices_dir, tmp_path / "voices")
    arguments, before = ("enroll", "low", takes / "1.wav", "--voices", folder), contents(folder)
    assert "--force" in refusal(*arguments)
    assert contents(folder) == before
    succeed(*arguments, "--add")
    assert seconds_of("low", folder) == pytest.approx(80, abs=5)
    succeed(*arguments, "--force")
    assert seconds_of("low", folder) == pytest.approx(20, abs=2)


def test_a_stretch_of_one_channel_gives_the_voice_of_that_stretch_alone(takes, tmp_path):
    own = np.concatenate([speech("high", 61, 3), speech("low", 20, 1), speech("high", 5, 4)])
    call = wav(tmp_path / "call.wav", np.stack([speech("mid", 86, 5), own], axis=1))
    succeed("enroll", "cut", call, "--channel", 2, "--start", "1:01", "--end", 81, "--voices", tmp_path)
    succeed("enroll", "whole", takes / "1.wav", "--voices", tmp_path)
    voices = VoiceFolder(tmp_path)
    assert np.allclose(voices["cut"].bands[0].means, voices["whole"].bands[0].means)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ann", "either audio files or --mic"),
        ("ann takes --mic", "either audio files or --mic"),
        ("others takes", "reserved"),
        ("a/b --mic", "slash"),
        ("ann takes missing.wav", "missing.wav: No such file"),
        ("ann takes notes.txt", "notes.txt: not readable"),
        ("ann takes/1.wav --end 3", "found [23] s of speech, and a voice needs at least 4 s"),
        ("ann silence.wav", "found 0 s of speech"),
        ("ann hours.wav", r"120\.0 minutes of audio"),
        ("ann --mic --seconds 9:00:00", "at most 60"),
        ("ann takes --start 1", "need one file"),
        ("ann takes/1.wav --start 9 --end 3", "--end must come after"),
        ("ann takes/1.wav --start nan", "not a time"),
        ("ann takes --add", "no voice named 'ann'"),
        ("ann takes --seconds 5", "need --mic"),
        ("ann takes --transcripts notes.txt", "need each other"),
        ("ann takes --transcripts notes.txt --grammar notes.txt", "notes.txt:1"),
        ("ann takes --voices notes.txt/voices", "notes.txt: not a directory"),
    ],
)
def test_bad_input_is_refused_in_one_line_and_writes_nothing(takes, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "takes").symlink_to(takes)
    (tmp_path / "notes.txt").write_text("not audio\n")
    wav(tmp_path / "silence.wav", np.zeros(20 * 16000))
    soundfile.write("hours.wav", np.zeros(0), 8000, "PCM_U8")
    os.truncate("hours.wav", 7200 * 8000 + 44)
    assert re.search(cause, refusal("enroll", "--voices", "voices", *arguments.split()))
    assert not (tmp_path / "voices").exists()


def test_the_meter_warns_of_silence_and_of_clipping():
    silent, speaking, clipping = (meter(peak, 1) for peak in (0, 0.1, 1.5))
    assert [line.count("#") for line in (silent, speaking, clipping)] == [0, 20, 30]
    assert [line.split("dB")[1].strip() for line in (silent, speaking, clipping)] == ["silent", "", "too loud"]


def test_the_microphone_is_recorded_with_a_passage_and_a_meter_until_enter(takes, voices_dir, tmp_path):
    folder = shutil.copytree(voices_dir, tmp_path / "voices")
    command = [sys.executable, "-c", "import sys, rtsep.cli.main as cli; sys.exit(cli.main())"]
    keyboard, terminal = pty.openpty()
    with VirtualMicrophone() as microphone, io.FileIO(keyboard, "r+") as screen:
        microphone.play(wav(tmp_path / "long.wav", np.tile(speech("low", 20, 1), 10)))
        process = subprocess.Popen(
            [*command, "enroll", "low", "--mic", "--add", "--voices", folder],
            env=microphone.environment,
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        )
        os.close(terminal)
        shown = b""
        while not re.search(rb"\b4 s \[#", shown):
            shown += screen.read(4096)
        screen.write(b"\n")
        with contextlib.suppress(OSError):  # how a terminal says that its last writer has gone
            while screen.read(4096):
                pass
        assert process.wait() == 0
    assert PASSAGE[0] in shown.decode()
    assert 1 < seconds_of("low", folder) - seconds_of("low", voices_dir) < 60


def test_a_take_that_is_too_short_is_kept_and_more_is_asked_for(tmp_path):
    arguments = ("enroll", "low", "--mic", "--seconds", 2, "--voices", tmp_path / "voices")
    with VirtualMicrophone() as microphone:
        run = partial(subprocess.run, env=microphone.environment, stdin=subprocess.DEVNULL, capture_output=True)
        silent = run([installed("rtsep"), *map(str, arguments)], text=True)
        microphone.play(wav(tmp_path / "long.wav", np.tile(speech("low", 20, 1), 10)))
        spoken = run([installed("rtsep"), *map(str, arguments)], text=True)
    assert (silent.returncode, "found 0 s of speech" in silent.stderr) == (2, True)
    assert re.search(r"s of speech, and it is kept\. A voice needs 4 s", spoken.stdout), spoken.stderr
    assert 4 <= seconds_of("low", tmp_path / "voices") < 6.1
