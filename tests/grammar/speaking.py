"""A toy talker who says any dictionary word: each phone is a fixed set of resonances, buzzed or hissed."""

import zlib

import numpy as np

from rtsep.grammar.lexicon import phone_classes
from rtsep.signal.framing import RATE

GRAMMAR = """#JSGF V1.0;
grammar home;
public <command> = <verb> <thing> <number> [please];
<verb> = open | close | lock;
<thing> = door | window | blind;
<number> = one | two | three | nine;
"""
PHONES = {
    "open": "OW P AH N",
    "close": "K L OW S",
    "lock": "L AA K",
    "door": "D AO R",
    "window": "W IH N D OW",
    "blind": "B L AY N D",
    "one": "W AH N",
    "two": "T UW",
    "three": "TH R IY",
    "nine": "N AY N",
    "please": "P L IY Z",
    "road": "R OW D",
    "tree": "T R IY",
    "wool": "W UH L",
    "salt": "S AO L T",
    "pizza": "P IY T S AH",
    "bird": "B ER D",
    "noon": "N UW N",
    "kite": "K AY T",
}
# "nine" is left out, so that it must be built from the phones of other words.
_SLOTS = ("open close lock", "door window blind", "one two three", "please noon kite")
_OTHER_WORDS = ["road", "tree", "wool", "salt", "pizza", "bird", "noon", "kite"]
_TALKERS = {"ann": (210, 1.15), "bob": (110, 0.9)}  # pitch in Hz, and the scale of the resonances


def lesson_sentences(count, seed):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(slot.split()) for slot in _SLOTS) for _ in range(count)]


def free_talk(words, seed):
    return " ".join(np.random.default_rng(seed).choice(_OTHER_WORDS, words))


def say_timed(talker, text, seed, lead_seconds=0.3):
    """The samples, and the sample at which each word starts."""
    rng = np.random.default_rng(seed)
    pieces, starts = [np.zeros(int(lead_seconds * RATE))], []
    for word in text.split():
        starts.append(sum(map(len, pieces)))
        pieces += [_phone(talker, phone, rng) for phone in PHONES[word].split()]
    samples = np.concatenate([*pieces, np.zeros(RATE * 2 // 5)])
    return (0.05 * samples + 1e-4 * rng.standard_normal(len(samples))).astype(np.float32), starts


def say(talker, text, seed, lead_seconds=0.3):
    return say_timed(talker, text, seed, lead_seconds)[0]


def mix(*parts):
    length = max(map(len, parts))
    return sum(np.pad(part, (0, length - len(part))) for part in parts)


def _phone(talker, phone, rng):
    pitch_hz, scale = _TALKERS[talker]
    length = int(RATE * rng.uniform(0.08, 0.13))
    if phone_classes()[phone] in ("stop", "fricative"):
        source, lowest_hz, loudness = rng.standard_normal(length), (1000, 2500, 4500), 0.5
    else:
        cycles = np.arange(length) * pitch_hz * rng.uniform(0.96, 1.04) / RATE
        source, lowest_hz, loudness = np.diff(cycles // 1, prepend=-1), (250, 900, 2000), 1.0
    centres_hz = scale * np.array(lowest_hz) * np.random.default_rng(zlib.crc32(phone.encode())).uniform(1, 2.2, 3)
    hz = np.fft.rfftfreq(length, 1 / RATE)[:, None]
    sound = np.fft.irfft(np.fft.rfft(source) * (1 / (1 + ((hz - centres_hz) / 90) ** 2)).sum(axis=1), length)
    return loudness * sound / sound.std()
