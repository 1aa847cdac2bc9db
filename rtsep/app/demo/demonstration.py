"""The demo from start to finish: enrol, mix, play through the daemon, score."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np

from rtsep.app.demo.private_daemon import daemon_messages
from rtsep.app.demo.script import SCRIPT, perform
from rtsep.app.demo.synthesis import speak
from rtsep.app.enrolment.passage import PASSAGE
from rtsep.app.messages import FULL_SCALE
from rtsep.app.recordings.output import Streams, drafted
from rtsep.arrays import Floats
from rtsep.audio.audiofile import read_audio
from rtsep.events import Audio
from rtsep.scoring.sisdr import si_sdr
from rtsep.scoring.wer import wer_percent
from rtsep.signal.framing import RATE
from rtsep.text.loading import prepare
from rtsep.text.settings import TextSettings
from rtsep.voices.enrolment import enroll
from rtsep.voices.store import save_voice, voice_path
from rtsep_clients import captions, formats, wire

# Not "voices", which could be the user's own.
VOICES_FOLDER = "demo-voices"
_MIXTURE = "mixture"


def show(out: Path, *, text: bool) -> None:
    with drafted(out) as draft, closing(Streams(draft)) as streams:
        for name in (_MIXTURE, *SCRIPT):
            streams.open(name)
        print(f"Making two synthetic voices, {' and '.join(SCRIPT)}, with Piper text-to-speech models.", flush=True)
        parts = perform()
        for talker in SCRIPT:
            voice = enroll(talker, speak(talker, PASSAGE))
            save_voice(voice, draft)
            print(f"Enrolled {talker} from {voice.speech_seconds:.0f} s of speech.", flush=True)
        if text:
            print("Preparing the speech recogniser.", flush=True)
            prepare(TextSettings())
        mixture = np.sum(list(parts.values()), axis=0)
        streams.write(Audio(_MIXTURE, 0, mixture, active=True))
        streams.finish(_MIXTURE, len(mixture))
        print(f"Playing {len(mixture) / RATE:.0f} s of new sentences to the daemon, on one channel.\n", flush=True)
        finals = _play(draft, streams, text=text)
        (out / VOICES_FOLDER).mkdir(exist_ok=True)
        for talker in SCRIPT:
            streams.finish(talker, len(mixture))
            voice_path(draft, talker).replace(voice_path(out / VOICES_FOLDER, talker))
    _report(out, parts, mixture, finals if text else None)


def _play(draft: Path, streams: Streams, *, text: bool) -> list[wire.Message]:
    """Shows the transcripts as they come, and returns the finals."""
    finals = []
    dropped: dict[str, int] = {}

    def recorded(messages: Iterable[wire.Message]) -> Iterator[wire.Message]:
        for message in messages:
            if wire.family(message) == "audio":
                samples = np.frombuffer(message["pcm"], "<i2") / np.float32(FULL_SCALE)
                streams.write(Audio(message["talker"], message["start"], samples, active=True))
            elif wire.family(message) == "status":
                dropped.update(message["dropped"])
            elif formats.is_spoken_final(message):
                finals.append(message)
            yield message

    arguments = [f"--voices={draft}", f"--talkers={','.join(SCRIPT)}", f"--input={draft / f'{_MIXTURE}.wav'}"]
    with closing(daemon_messages(arguments if text else [*arguments, "--no-text"])) as messages:
        captions.show(recorded(messages))
    if any(dropped.values()):
        print("\nThe daemon fell behind and skipped sound, which spoils the result. `rtsep doctor` tests this CPU.")
    return finals


def _report(out: Path, parts: Mapping[str, Floats], mixture: Floats, finals: list[wire.Message] | None) -> None:
    print()
    for talker, part in parts.items():
        gain_db = si_sdr(read_audio(out / f"{talker}.wav"), part) - si_sdr(mixture, part)
        line = f"{talker} is {gain_db:.1f} dB clearer than in the mixture (SI-SDR)"
        if finals is not None:
            said = " ".join(sentence for _, sentence in SCRIPT[talker])
            heard = " ".join(final["text"] for final in finals if final["talker"] == talker)
            line += f", with {wer_percent([said], [heard]):.0f}% word errors"
        print(f"{line}.")
    print("These voices were synthetic. `rtsep enroll NAME --mic` learns yours.")
    print("Listen to", ", ".join(formats.printable(str(out / f"{name}.wav")) for name in (_MIXTURE, *SCRIPT)))
