"""The one exception that rtsep raises on purpose."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""
