"""Learns the built-in voice `others` from a few seconds of each of the crowd, and more of the training readers."""

import argparse
from pathlib import Path

import numpy as np

from rtsep.signal.framing import RATE
from rtsep.voices.archive import write_voice
from rtsep.voices.enrolment import speech_frames
from rtsep.voices.signature import fit_signature, in_company
from rtsep.voices.training import fit_band
from rtsep.voices.voice import BAND_WIDTHS, OTHERS, Voice
from training.data import crowd
from training.data.talkers import readings

_EACH_SAMPLES = 3 * RATE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crowd", type=Path, help="a folder for each speaker")
    parser.add_argument("readers", type=Path, help="LibriSpeech test-clean")
    parser.add_argument("--out", type=Path, default=Path("build/others.voice"))
    options = parser.parse_args()
    said = [[speech[len(speech) // 2 :][:_EACH_SAMPLES]] for speech in crowd.speakers(options.crowd).values()]
    said += [reading.utterances[::5] for reading in readings(options.readers)]
    people = [speech_frames(recordings) for recordings in said]
    frames = np.concatenate([own for own, _ in people])
    bands = tuple(fit_band(np.ascontiguousarray(frames[:, :width]), None) for width in BAND_WIDTHS)
    signature = fit_signature(in_company(frames, bands[0]))
    options.out.parent.mkdir(parents=True, exist_ok=True)
    with options.out.open("wb") as file:
        write_voice(Voice(OTHERS, sum(seconds for _, seconds in people), bands, signature), file)


if __name__ == "__main__":
    main()
