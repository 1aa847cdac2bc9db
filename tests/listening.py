"""Runs the engine over whole signals, for tests."""

from collections import defaultdict

import numpy as np

from rtsep import Audio, Engine, Settings
from rtsep.scoring.sisdr import si_sdr


def heard(voices, talkers, samples, **settings):
    engine = Engine(voices, talkers, Settings(**settings))
    return engine.push(samples) + engine.flush()


def streams(events, length):
    found = defaultdict(lambda: np.zeros(length, np.float32))
    for hop in events:
        if isinstance(hop, Audio):
            found[hop.talker][hop.start_sample : hop.start_sample + len(hop.samples)] = hop.samples
    return found


def gain_db(stream, part, mixture):
    return si_sdr(stream, part) - si_sdr(mixture, part)


def level_db(stream, mixture):
    return 10 * np.log10(stream @ stream / (mixture @ mixture) + 1e-20)
