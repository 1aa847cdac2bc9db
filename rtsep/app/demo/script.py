"""What the demo's talkers say, and when. Enrolment hears none of it."""

from collections.abc import Mapping

import numpy as np

from rtsep.app.demo.synthesis import speak
from rtsep.arrays import Floats
from rtsep.signal.framing import RATE

Script = Mapping[str, tuple[tuple[float, str], ...]]
# Each line with the second at which it starts: one at a time at first, then both at once.
SCRIPT: Script = {
    "linda": (
        (1.0, "Good morning, I would like to tell you about my garden."),
        (7.0, "The roses came early this year, and the apple tree is covered in flowers."),
        (12.5, "Last week I planted beans and potatoes beside the kitchen door."),
        (17.5, "Did you hear a single word of what I just said?"),
    ),
    "john": (
        (3.8, "I am sorry, but my story simply cannot wait."),
        (7.5, "We sailed around the island in the dark, without a map or a light."),
        (12.2, "The wind grew stronger every hour, and the captain began to sing."),
        (19.5, "No, but the computer heard us both."),
    ),
}
# The meeting goes on: someone who was never enrolled joins in, and is named once she has introduced herself.
GUEST, NAMING_SECONDS = "cori", 36.0
MEETING: Script = {
    "linda": (*SCRIPT["linda"], (34.0, "Welcome, we will write your name down.")),
    "john": (*SCRIPT["john"], (39.8, "Good, then next week it will know all three of us.")),
    GUEST: (
        (23.0, "I am sorry to be late, the train stood outside the station for half an hour."),
        (28.3, "This is my first meeting here, so the computer has never heard my voice before."),
        (37.2, "Thank you, now I can see it beside everything that I have said."),
    ),
}


def perform(script: Script = SCRIPT) -> dict[str, Floats]:
    """Each talker's part of the scene, all of one length, with a second of silence at the end."""
    parts = {}
    for talker, lines in script.items():
        part = np.zeros(0, np.float32)
        for (start_seconds, _), samples in zip(lines, speak(talker, [text for _, text in lines]), strict=True):
            pause = np.zeros(max(round(start_seconds * RATE) - len(part), 0), np.float32)
            part = np.concatenate([part, pause, samples])
        parts[talker] = part
    length = max(map(len, parts.values())) + RATE
    return {talker: np.pad(part, (0, length - len(part))) for talker, part in parts.items()}
