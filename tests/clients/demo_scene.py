"""The demo's two synthetic talkers, ready to be played to a real daemon."""

import os

import soundfile

from rtsep import enroll, save_voice
from rtsep.app.demo.script import SCRIPT, perform
from rtsep.app.demo.synthesis import speak
from rtsep.app.enrolment.passage import PASSAGE
from tests.clients.harness import installed


def daemon_command(directory, seconds=None, script=SCRIPT):
    """Enrols both in `directory`, and returns the command that plays the scene's first `seconds`."""
    for talker in SCRIPT:
        save_voice(enroll(talker, speak(talker, PASSAGE)), directory)
    mixture = sum(perform(script).values())
    soundfile.write(directory / "mixture.wav", mixture[: seconds and seconds * 16000], 16000)
    sources = ("--voices", directory, "--talkers", ",".join(SCRIPT), "--input", directory / "mixture.wav")
    return [installed("rtsepd"), "--config", os.devnull, *sources]
