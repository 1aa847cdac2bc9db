from types import SimpleNamespace

import numpy as np
import pytest

from rtsep.audio.capture import Block
from rtsep.signal.framing import HOP
from rtsep_daemons.relay import Relay


@pytest.mark.parametrize("time_for", [10, 4, 0])
def test_sound_that_waits_when_the_daemon_is_stopped_is_separated_or_counted(time_for):
    waiting, pushed, sent = [Block(n * HOP, np.zeros(HOP, np.float32), 0) for n in range(10)], [], []

    class Stop:
        requested = True
        leaves_time_for_sound = property(lambda _: len(pushed) < time_for)

    engine = SimpleNamespace(latency_samples=0, talkers=[], push=lambda hop: pushed.append(hop) or [], flush=list)
    publisher = SimpleNamespace(send=lambda _, fields: sent.append(fields))
    source = SimpleNamespace(waiting_seconds=lambda: len(waiting), read=lambda: waiting.pop(0))
    relay = Relay(engine, publisher, None, Stop(), text=False)
    relay.run(source, None)
    relay.finish()
    assert len(pushed) == time_for
    assert (sent[-1]["state"], sent[-1]["dropped"]["input_samples"]) == ("stopped", (10 - time_for) * HOP)
