"""Who said what in a recording. usage: python transcribe.py RECORDING"""

import sys

import rtsep

for final in rtsep.transcribe(sys.argv[1]):
    print(f"{final.start_sample / 16000:6.1f} s  {final.talker}: {final.text}")
