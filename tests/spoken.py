"""The demo's two voices and eSpeak NG, for tests that need something much nearer to speech than buzzing vowels."""

import io
import subprocess
from functools import cache

import numpy as np
import soundfile
import soxr

from rtsep import enroll
from rtsep.app.demo.synthesis import speak
from rtsep.app.enrolment.passage import PASSAGE
from rtsep.signal.framing import RATE

WOMAN, MAN = "linda", "john"
FOREIGN = {
    "de": "Guten Morgen, meine Damen und Herren. Heute ist das Wetter sehr schön und wir gehen nach Hause.",
    "es": "Buenos días, señoras y señores. Hoy hace muy buen tiempo y vamos a comer en casa de mi madre.",
    "ja": "おはようございます。ありがとうございます。よろしくおねがいします。",
}


def spoken(talker, text=None):
    """By default, part of the passage that `enrolled` has not heard. The two read different sentences."""
    if text:
        return speak(talker, [text])[0]
    sentences = speak(talker, PASSAGE)[:-6]
    return np.concatenate(sentences[:: 1 if talker == WOMAN else -1])


@cache
def enrolled(talker):
    return enroll(talker, speak(talker, PASSAGE)[-6:])


def espeak(language):
    command = ["espeak-ng", "-v", language, "-s", "150", "--stdout", FOREIGN[language]]
    wav = subprocess.run(command, capture_output=True, check=True)
    samples, rate = soundfile.read(io.BytesIO(wav.stdout), dtype="float32")
    return soxr.resample(samples, rate, RATE)
