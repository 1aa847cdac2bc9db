import pytest
import soundfile

from rtsep.errors import InputError
from training.data.corpus import arctic, librispeech


def test_a_reader_enrols_from_their_first_recordings_and_is_scored_on_the_rest(readers, small_librispeech):
    assert [(reader.name, reader.sex) for reader in readers] == [("1", "M"), ("2", "M"), ("3", "F")]
    assert [recording.text for recording in readers[0].enrolment] == [f"SAID 1-{n}" for n in range(6)]
    assert [recording.text for recording in readers[0].unheard] == [f"SAID 1-{n}" for n in range(6, 10)]
    assert len(list(readers[0].enrolment_audio(7))) == 2
    with pytest.raises(InputError, match="no reader 9"):
        librispeech(small_librispeech, ["9"])


def test_arctic_is_read_in_its_published_layout(tmp_path):
    for name in ("bdl", "slt"):
        folder = tmp_path / f"cmu_us_{name}_arctic"
        (folder / "wav").mkdir(parents=True)
        (folder / "etc").mkdir()
        (folder / "etc/txt.done.data").write_text('( arctic_a0001 "One, two." )\n( arctic_b0001 "Three." )\n')
        for stem in ("arctic_a0001", "arctic_b0001"):
            soundfile.write(folder / "wav" / f"{stem}.wav", [0.0], 16000)
    found = [(reader.name, reader.enrolment[0].text, reader.unheard[0].text) for reader in arctic(tmp_path)]
    assert found == [("bdl", "One, two.", "Three."), ("slt", "One, two.", "Three.")]
