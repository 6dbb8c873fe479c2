class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the cure."""
