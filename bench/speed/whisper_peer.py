"""A peer for words: faster-whisper as a command. Takes a converted model, a 16 kHz mono WAV and a number of threads.

It imports nothing of rtsep, so that it starts as quickly as it can.
"""

import sys

if __name__ == "__main__":
    import soundfile
    from faster_whisper import WhisperModel

    directory, recording, threads = sys.argv[1:]
    model = WhisperModel(directory, "cpu", compute_type="int8", cpu_threads=int(threads))
    samples, _ = soundfile.read(recording, dtype="float32")  # its own reader fails on PyAV 19
    for segment in model.transcribe(samples, "en", vad_filter=True, word_timestamps=True)[0]:
        print(segment.text)
