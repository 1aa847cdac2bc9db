"""The engine in your own process: separates a 16 kHz mono file into NAME.wav for two enrolled talkers.

usage: python embed_engine.py MIXTURE VOICES_DIR NAME NAME
"""

import sys
from pathlib import Path

import numpy as np
import soundfile

from rtsep import Audio, Engine, Event, VoiceFolder

mixture, voices_dir, *talkers = sys.argv[1:]
engine = Engine(VoiceFolder(Path(voices_dir)), talkers)

events: list[Event] = []
for block in soundfile.blocks(mixture, blocksize=1600, dtype="float32"):  # any size gives the same result
    events += engine.push(block)
events += engine.flush()

for talker in talkers:
    hops = [event.samples for event in events if isinstance(event, Audio) and event.talker == talker]
    soundfile.write(f"{talker}.wav", np.concatenate(hops), 16000)
