"""What the server's tests say to it."""

import io
from collections import Counter
from functools import cache

import numpy as np
import soundfile

from rtsep.app.demo.script import SCRIPT, perform
from rtsep.signal.framing import RATE
from rtsep.text.spelling import plain_words

GREETING, APOLOGY = (SCRIPT[talker][0][1] for talker in ("linda", "john"))
# Of a line's words. The other line has a fifth of them.
MOST = 0.5


@cache
def parts():
    """Linda's greeting, and John's apology, which cuts in on her last word."""
    return {talker: part[RATE // 2 : round(6.95 * RATE)] for talker, part in perform().items()}


def exchange():
    return sum(parts().values())


def alone(talker):
    return np.pad(np.trim_zeros(parts()[talker]), RATE // 4)


def encoded(samples, kind="WAV"):
    soundfile.write(file := io.BytesIO(), samples, RATE, format=kind)
    return file.getvalue()


def share_found(line, text):
    said = Counter(plain_words(line))
    return (said & Counter(plain_words(text))).total() / said.total()
