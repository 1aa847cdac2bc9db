import os
import subprocess
import sys

import numpy as np
import pytest

from rtsep import Settings
from rtsep.engine.model import Model
from rtsep.engine.ring import FrameRing
from rtsep.engine.stages import CompiledStages, ComposedStages
from rtsep.separation.gains import new_gain
from rtsep.signal.framing import RATE
from rtsep.signal.transform import Cutter
from rtsep.speakers.tracker import SpeakerTracker
from tests.synthetic import speech


@pytest.mark.parametrize("lag_hops", [0, 4])
def test_the_compiled_hop_equals_the_composed_one_through_haste_a_silence_and_a_change_of_seat(voices, lag_hops):
    model, both = (
        Model(voices, ["low", "high"], Settings(lag_hops=lag_hops)),
        speech("low", 2, 3) + speech("high", 2, 4),
    )
    samples = np.concatenate([both, np.zeros(2 * RATE, np.float32), both[:RATE]])

    def separated(kind, *listener):
        ring, tracker = FrameRing(lag_hops), SpeakerTracker(model.enrolled, model.tracker_networks)
        stages = kind(model, ring, tracker, *listener)
        for number, hop in enumerate(Cutter().push(samples)):
            if number in (0, 70):
                stages.seat((voices["mid" if number else "low"], voices["high"]), (new_gain(), new_gain()))
            spectra = stages.push(number, hop, tracker.seats, 30 < number < 50)
            ring.due()
            yield None if spectra is None else spectra.copy()

    compiled, composed = list(separated(CompiledStages)), list(separated(ComposedStages, None))
    assert [each is None for each in compiled] == [each is None for each in composed]
    compiled, composed = (np.array([each for each in made if each is not None]) for made in (compiled, composed))
    assert 250 < len(compiled) < 300
    assert np.linalg.norm(compiled - composed) < 0.05 * np.linalg.norm(composed)


COUNT_ALLOCATIONS = """
import numpy as np
from numba import njit
from numba.core.runtime import rtsys
from rtsep import Engine, enroll
from rtsep.engine import stages
from tests.synthetic import speech

def counted(*arguments, hop=stages._hop):
    before, made = rtsys.get_allocation_stats().alloc, hop(*arguments)
    print(rtsys.get_allocation_stats().alloc - before)
    return made

stages._hop = counted
voices = {name: enroll(name, [speech(name, 10, 1)]) for name in ("low", "high")}
for talkers in ([], ["low", "high"]):
    Engine(voices, talkers).push(speech("low", 3, 3) + speech("high", 3, 4))
njit(lambda: np.zeros(1))()
assert rtsys.get_allocation_stats().alloc
"""


def test_a_hop_allocates_nothing():
    command, environment = [sys.executable, "-c", COUNT_ALLOCATIONS], os.environ | {"NUMBA_NRT_STATS": "1"}
    assert subprocess.check_output(command, env=environment, text=True).split() == ["0"] * 400
