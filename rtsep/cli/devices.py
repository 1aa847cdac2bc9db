"""List the microphones, with the numbers and names that --device takes."""

from argparse import ArgumentParser, Namespace

from rtsep.audio.devices import find_device, input_devices
from rtsep_clients.formats import printable

EXAMPLE = "rtsep devices"


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(options: Namespace) -> None:
    default = find_device(None)
    for device in input_devices():
        details = f"{device.host}, {device.channels} channel{'s' * (device.channels != 1)}, {device.rate} Hz"
        print(f"{device.index:3}  {printable(device.name)} ({details}){'  [default]' * (device == default)}")
