import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
import soundfile

from training.data.folders import data_folder
from training.data.vocal import read_vocalists
from training.pack import LIBRARIES, main

ROOT = Path(__file__).parents[2]
ON_THE_MACHINE = {"huggingface-hub", "llvmlite", "ml-dtypes", "numba", "numpy", "onnx", "onnxruntime", "scipy"}
ACTING = """
import sys, numpy, training.hindsight.__main__, training.voiceprint.__main__
from rtsep import Settings
from rtsep.voices.store import background_voice
from training.refiner.examples import Meeting, RefinerScene, meeting_examples, pair_example
sound = numpy.random.default_rng(0).standard_normal((3, 768 * 240), "f")
list(meeting_examples(Meeting(sound[:1], sound[1:2], sound[2], 0)))
pair_example(RefinerScene(sound, (background_voice(), None), Settings(low_latency=True, speaker_model="builtin"), 1))
print(*sys.modules)
"""


def test_a_pack_has_the_code_the_checkpoint_and_as_much_of_the_crowd_as_fits(prepared, tmp_path):
    def packed(*options):
        main([str(prepared), str(tmp_path / "pack.zip"), f"--checkpoint={checkpoint}", *options])
        with ZipFile(tmp_path / "pack.zip") as archive:
            archive.extractall(root := tmp_path / str(len(options)))
        return (tmp_path / "pack.zip").stat().st_size, root

    (checkpoint := tmp_path / "refiner/checkpoint.pt").parent.mkdir()
    checkpoint.write_text("so far")
    size, root = packed("--speaker-seconds=2")
    for name in ("rtsep/separation/refiner/weights.npz", "training/refiner/__main__.py"):
        assert (root / name).read_bytes() == (ROOT / name).read_bytes()
    assert (root / "rtsep_clients/__init__.py").exists()
    assert (root / "build/refiner/checkpoint.pt").read_text() == "so far"
    data = data_folder(root / "data")
    assert len(list(data.crowd.iterdir())) == 4
    assert soundfile.info(data.crowd / "libri-19/0.opus").duration == 2
    assert [len(vocalist.sounds) for vocalist in read_vocalists(data.vocal)] == [6, 6]

    smaller, root = packed("--speaker-seconds=2", f"--mib={(size - 1) / 2**20}")
    assert smaller < size
    assert "libri-19" in [path.name for path in (root / "data/crowd").iterdir()]


def test_a_pack_with_no_room_for_the_crowd_is_not_made(prepared, tmp_path):
    with pytest.raises(SystemExit, match="raise --mib"):
        main([str(prepared), str(tmp_path / "pack.zip"), "--mib=1"])
    assert not list(tmp_path.iterdir())


def test_meetings_and_calls_are_acted_with_only_what_a_pack_and_its_machine_have(prepared, tmp_path):
    main([str(prepared), str(tmp_path / "pack.zip"), "--speaker-seconds=1"])
    with ZipFile(tmp_path / "pack.zip") as archive:
        archive.extractall(tmp_path)
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    modules = subprocess.check_output([sys.executable, "-c", ACTING], cwd=ROOT, env=offline, text=True)
    imported = {module.replace("_", "-") for module in modules.split()}
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {re.match(r"[\w-]+", each)[0] for each in required}
    assert (imported & names) - set(LIBRARIES) == ON_THE_MACHINE
