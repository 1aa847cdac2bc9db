"""Writes a synthetic voice in the current format: `python -m tests.promises.make_voice`, once for each version."""

import tempfile
from dataclasses import replace
from pathlib import Path

from rtsep import enroll
from rtsep.grammar.teaching import teach
from rtsep.grammar.transcripts import pair_transcripts
from rtsep.voices.archive import FORMAT_VERSION, write_voice
from tests.grammar import speaking


def coarse(array, steps):
    """It then compresses well."""
    return (array * steps).round() / steps


def main():
    sentences = speaking.lesson_sentences(40, 0)
    recordings = {Path(f"{n}.wav"): speaking.say("ann", text, n) for n, text in enumerate(sentences)}
    with tempfile.TemporaryDirectory() as folder:
        grammar, transcripts = Path(folder, "home.jsgf"), Path(folder, "said.txt")
        grammar.write_text(speaking.GRAMMAR)
        transcripts.write_text("".join(f"{n} {text}\n" for n, text in enumerate(sentences)))
        transcribed = pair_transcripts(transcripts, grammar, list(recordings))
    voice = teach(enroll("ann", recordings.values()), transcribed, recordings.get)
    bands = tuple(
        replace(b, means=coarse(b.means, 4), variances=coarse(b.variances, 4), successions=coarse(b.successions, 4))
        for b in voice.bands
    )
    with Path(__file__).with_name(f"format{FORMAT_VERSION}.voice").open("xb") as file:
        write_voice(replace(voice, bands=bands), file)


if __name__ == "__main__":
    main()
