"""`rtsep separate` as a whole command, beside faster-whisper with the same model, and beside that and then Senko.

Each may use every core, and faster-whisper is tried on one too. They take turns, and each one's quickest run counts,
after one that fills the caches. Exits 1 if rtsep takes over 1.5 times as long as faster-whisper, or longer than the two
peers together.
"""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile

from bench.speed.whole_commands import RTSEP, Cost, cost_of
from rtsep.audio.audiofile import read_audio
from rtsep.errors import InputError
from rtsep.kernels.cores import usable_cores
from rtsep.signal.framing import RATE
from rtsep.text.models import converted
from rtsep.text.settings import DEFAULT_MODEL
from rtsep_clients.command import Parser, run

_MOST_RATIO, _WARMING_SAMPLES = 1.5, 5 * RATE
_WHISPER, _SENKO = Path(__file__).with_name("whisper_peer.py"), Path(__file__).parents[1] / "quality/senko_peer.py"
_OWN, _ALONE, _ONE_THREAD = "rtsep separate", "faster-whisper", "faster-whisper on one thread"


def _commands(recording: Path, clips: Path, senko: str | None) -> dict[str, list[str | Path]]:
    """The peers read only WAV files, so `clips` holds the `recording` as one."""
    cores, out, nobody = str(usable_cores()), clips.with_name("out"), clips.with_name("nobody")
    peer: list[str | Path] = [sys.executable, "-P", _WHISPER, converted(DEFAULT_MODEL), clips / "clip.wav"]
    commands: dict[str, list[str | Path]] = {
        _OWN: [sys.executable, "-c", RTSEP, "separate", recording, "--out", out, "--voices", nobody],
        _ALONE: [*peer, cores],
        _ONE_THREAD: [*peer, "1"],
    }
    return commands | ({"Senko": [senko, _SENKO, clips, clips.with_name("turns"), cores]} if senko else {})


def report(options: Namespace) -> int:
    if options.runs < 1:
        raise InputError(f"--runs must be at least 1, not {options.runs}")
    samples, load, runs = read_audio(options.recording), os.getloadavg()[0], dict[str, list[Cost]]()
    with TemporaryDirectory() as work:
        (clips := Path(work, "clips")).mkdir()
        soundfile.write(clip := clips / "clip.wav", samples[:_WARMING_SAMPLES], RATE, "PCM_16")
        for name, command in _commands(clip, clips, options.senko).items():
            cost_of(name, command)
        soundfile.write(clip, samples, RATE, "PCM_16")
        for name, command in [*_commands(options.recording, clips, options.senko).items()] * options.runs:
            runs.setdefault(name, []).append(cost_of(name, command))
    costs = {name: min(each) for name, each in runs.items()}
    costs[_ALONE] = min(costs[_ALONE], costs.pop(_ONE_THREAD))
    if senko := costs.pop("Senko", None):
        seconds, cpu_seconds, megabytes = zip(costs[_ALONE], senko, strict=True)
        costs["faster-whisper, then Senko"] = Cost(sum(seconds), sum(cpu_seconds), max(megabytes))
    print(f"{len(samples) / RATE:.0f} s of sound, {usable_cores()} cores, a load of {load:.1f} beforehand\n")
    print("| command | time (s) | against faster-whisper | CPU (s) | memory (MB) |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, cost in costs.items():
        ratio = cost.seconds / costs[_ALONE].seconds
        print(f"| {name} | {cost.seconds:.1f} | {ratio:.2f} | {cost.cpu_seconds:.1f} | {cost.megabytes:.0f} |")
    own, alone = costs[_OWN].seconds, costs[_ALONE].seconds
    return int(own > _MOST_RATIO * alone or bool(senko and own > alone + senko.seconds))


def main(arguments: Sequence[str] | None = None) -> int:
    command = "python -m bench.speed.recording"
    parser = Parser(prog=command, description=__doc__, example=f"{command} es2004a.flac --senko senko/bin/python")
    add = parser.add_argument
    add("recording", type=Path, help="of English speech")
    add("--senko", metavar="PYTHON", help="a Python that has senko==0.2.2 (default: leave Senko out)")
    add("--runs", type=int, default=3, metavar="N", help="of each command (default: %(default)s)")
    options = parser.parse_args(arguments)
    return run(parser.prog, lambda: report(options), InputError)


if __name__ == "__main__":
    sys.exit(main())
