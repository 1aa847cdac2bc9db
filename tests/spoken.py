"""The demo's two synthetic voices, for tests that need something much nearer to speech than buzzing vowels."""

from functools import cache

import numpy as np

from rtsep import enroll
from rtsep.app.demo.synthesis import speak
from rtsep.app.enrolment.passage import PASSAGE

WOMAN, MAN = "linda", "john"


def spoken(talker, text=None):
    """By default, part of the passage that `enrolled` has not heard. The two read different sentences."""
    if text:
        return speak(talker, [text])[0]
    sentences = speak(talker, PASSAGE)[:-6]
    return np.concatenate(sentences[:: 1 if talker == WOMAN else -1])


@cache
def enrolled(talker):
    return enroll(talker, speak(talker, PASSAGE)[-6:])
