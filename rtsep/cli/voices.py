"""List, rename or remove enrolled voices."""

import argparse
import sys
from pathlib import Path

from rtsep.app.options import VOICES, add_options
from rtsep_clients.formats import printable

EXAMPLE = "rtsep voices\n  rtsep voices rename ann anna\n  rtsep voices remove anna"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, VOICES)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", help="without one, list the voices")
    rename = actions.add_parser("rename", help="give a voice another name", example="rtsep voices rename ann anna")
    rename.add_argument("old", metavar="OLD")
    rename.add_argument("new", metavar="NEW")
    remove = actions.add_parser("remove", help="delete a voice", example="rtsep voices remove anna")
    remove.add_argument("name", metavar="NAME")
    for action in (rename, remove):
        # With a default of its own, this would undo a --voices given before the action.
        action.add_argument("--voices", type=Path, default=argparse.SUPPRESS, metavar="DIR", help="where voices are")


def run(options: argparse.Namespace) -> None:
    from rtsep.app.readable_voices import readable_voices
    from rtsep.voices.store import VoiceFolder, remove_voice, rename_voice

    folder = VoiceFolder(options.voices)
    if options.action == "rename":
        rename_voice(folder.directory, options.old, options.new)
        print(printable(f"renamed {options.old} to {options.new}"))
    elif options.action == "remove":
        remove_voice(folder.directory, options.name)
        print(printable(f"removed {options.name}"))
    elif not folder:
        print(printable(f"no voices in {folder.directory}; `rtsep enroll` makes one"), file=sys.stderr)
    else:
        width = max(map(len, folder))
        for voice in readable_voices(folder):
            taught = ", taught a grammar" if voice.lessons else ""
            print(f"{printable(voice.name):{width}}  {voice.speech_seconds / 60:5.1f} min of speech{taught}")
