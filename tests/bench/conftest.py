import pytest
import soundfile

from rtsep.signal.framing import RATE
from tests.synthetic import speech
from training.data import corpus

READERS = {"1": ("M", "low"), "2": ("M", "mid"), "3": ("F", "high")}


@pytest.fixture(scope="session")
def small_librispeech(tmp_path_factory):
    """The published layout, with ten recordings of 3 s for each reader."""
    root = tmp_path_factory.mktemp("LibriSpeech")
    (root / "SPEAKERS.TXT").write_text(";ID |SEX\n" + "".join(f"{n}  | {sex} | x\n" for n, (sex, _) in READERS.items()))
    for name, (_, talker) in READERS.items():
        chapter = root / "test-clean" / name / "7"
        chapter.mkdir(parents=True)
        (chapter / f"{name}-7.trans.txt").write_text("".join(f"{name}-7-{n} SAID {name}-{n}\n" for n in range(10)))
        for n in range(10):
            soundfile.write(chapter / f"{name}-7-{n}.flac", speech(talker, 3, n), RATE)
    return root / "test-clean"


@pytest.fixture
def readers(small_librispeech, monkeypatch):
    """Six recordings of each enrol, and four are unheard."""
    monkeypatch.setattr(corpus, "ENROLMENT_SECONDS", 19)
    return corpus.librispeech(small_librispeech, list(READERS))
