"""Learns the built-in voice `others` from the training readers of LibriSpeech (Panayotov et al., 2015; CC BY 4.0)."""

import argparse
from pathlib import Path

import numpy as np

from rtsep.voices.archive import write_voice
from rtsep.voices.enrolment import speech_frames
from rtsep.voices.signature import fit_signature, in_company
from rtsep.voices.store import BACKGROUND_PATH
from rtsep.voices.training import fit_band
from rtsep.voices.voice import BAND_WIDTHS, OTHERS, Voice
from training.data.talkers import readings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a LibriSpeech subset, such as test-clean")
    readers = [speech_frames(reading.utterances[::3]) for reading in readings(parser.parse_args().corpus)]
    frames = np.concatenate([own for own, _ in readers])
    bands = tuple(fit_band(np.ascontiguousarray(frames[:, :width]), None) for width in BAND_WIDTHS)
    signature = fit_signature(in_company(frames, bands[0]))
    with BACKGROUND_PATH.open("wb") as file:
        write_voice(Voice(OTHERS, sum(seconds for _, seconds in readers), bands, signature), file)


if __name__ == "__main__":
    main()
