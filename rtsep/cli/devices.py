"""List the microphones, with the numbers and names that --device takes."""

from argparse import ArgumentParser, Namespace

from rtsep.audio.devices import input_devices
from rtsep.errors import InputError
from rtsep_clients.formats import printable

EXAMPLE = "rtsep devices"


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(options: Namespace) -> None:
    if not (devices := input_devices()):
        raise InputError("no microphone found: PortAudio lists no input device")
    for device in devices:
        number = "" if device.index is None else device.index
        host = f"{device.host}: {device.source.description}" if device.source else device.host
        details = f"{host}, {device.channels} channel{'s' * (device.channels != 1)}, {device.rate} Hz"
        print(printable(f"{number:3}  {device.name} ({details}){'  [default]' * device.default}"))
