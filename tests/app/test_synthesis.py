import re

import numpy as np
import pytest

from rtsep.app.demo import synthesis
from rtsep.app.demo.phonemes import transcribe
from rtsep.app.demo.script import MEETING, SCRIPT
from rtsep.app.enrolment.passage import PASSAGE
from rtsep.errors import InputError
from rtsep.grammar.lexicon import cmu_pronunciations

LINES = [text for _, text in SCRIPT["linda"]]


@pytest.fixture(scope="module")
def dictionary():
    return cmu_pronunciations()


def test_text_becomes_british_symbols_with_stress_and_punctuation(dictionary):
    assert transcribe("Is the garden very far, Jack?", dictionary) == "ɪz ðə ɡˈɑːdən vˈeəɹi fˈɑː, dʒˈak?"
    with pytest.raises(InputError, match="'zzyzxq'"):
        transcribe("the zzyzxq", dictionary)


def test_the_passage_has_every_sound_of_english(dictionary):
    words = re.findall(r"[\w']+", " ".join(PASSAGE).lower())
    assert len({phone.rstrip("012") for word in words for phone in dictionary[word][0]}) == 39


def test_enrolment_hears_nothing_of_the_script():
    assert not any(text in " ".join(PASSAGE) for lines in MEETING.values() for _, text in lines)


def test_offline_the_cache_still_serves_and_anything_new_names_the_cause(monkeypatch):
    def offline(*_, **__):
        raise OSError("no route")

    first = synthesis.speak("linda", LINES)
    monkeypatch.setattr(synthesis, "download", offline)
    assert all(map(np.array_equal, first, synthesis.speak("linda", LINES)))
    with pytest.raises(InputError, match=r"cannot fetch the synthetic voices.*no route"):
        synthesis.speak("linda", ["Never said before."])
