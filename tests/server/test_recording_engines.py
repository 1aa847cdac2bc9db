"""Whose a short command is taken to be."""

import numpy as np

from rtsep import Audio, Settings, enroll
from rtsep.signal.framing import RATE
from rtsep_daemons.server.recording_engines import household_engine
from training.data.corpus import librispeech, within


def test_a_lone_command_is_not_shared_with_a_stranger_who_is_not_there(corpus):
    owner, partner = (librispeech(corpus / "librispeech", [name])[0] for name in ("7021", "1580"))
    voices = {each.name: enroll(each.name, each.enrolment_audio(40)) for each in (owner, partner)}
    unheard = *owner.unheard, *owner.enrolment[len(within(owner.enrolment, 40)) :]
    command = np.pad(next(each for each in unheard if 2 < each.seconds < 4.5).samples(), (RATE // 4, RATE // 2))
    engine = household_engine(voices, list(voices), Settings(), lambda: [command])
    events = [*engine.push(command), *engine.flush()]
    assert {each.talker for each in events if isinstance(each, Audio) and each.active} == {owner.name}
