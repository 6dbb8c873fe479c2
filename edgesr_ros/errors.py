import re


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the cure."""


class InputWarning(UserWarning):
    """Something the user gave is used, but is unlikely to be right."""


def kind_of(message: str) -> str:
    """The same for messages that differ only in their numbers."""
    return re.sub(r"[-+\d.]+", "", message)
