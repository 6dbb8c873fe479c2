"""The image file that marks the robot's own body."""

from os.path import expanduser, isfile
from pathlib import Path

import numpy as np

from edgesr_ros.core.arrays import Mask
from edgesr_ros.errors import InputError
from edgesr_ros.files.images import read_picture

# As shares of the brightest pixel. The slack is for JPEG's ringing and a brush's soft rim.
BLACK, PAINTED, WHITE = 0.1, 0.25, 0.9
MOST_GREY = 0.05  # of the pixels; with more, it is a photograph, not a mask
_CURE = "paint the robot's body white and all else black, and save that as a PNG."


def read_mask(path: str) -> Mask:
    """True on the body. Any one colour may stand for white, and transparency counts as black."""
    # Reading a pipe could block for ever. Unlike pathlib, os.path never raises for an odd path.
    if not isfile(file := expanduser(path)):  # noqa: PTH111, PTH113
        raise InputError(f"mask is {path!r}, which is not a file; check the path.")
    try:
        pixels = np.atleast_3d(read_picture(Path(file)).upright)
    except OSError as error:
        raise InputError(f"Cannot read the mask {path} ({error}); check the path.") from error
    level, is_layer = np.nan_to_num(pixels[..., :3].max(axis=2)).astype(np.float32), False
    if pixels.shape[2] == 4:
        level *= pixels[..., 3]
        is_layer = np.ptp(pixels[..., 3]) > 0
    if level.max() <= 0 and is_layer:
        raise InputError(f"The mask {path} is black and clear, and either may be meant; {_CURE}")
    level /= level.max() or 1
    if np.mean((level > BLACK) & (level < WHITE)) > MOST_GREY:
        raise InputError(f"The mask {path} has more than two shades; {_CURE}")
    if (body := level >= PAINTED).all():
        raise InputError(f"The mask {path} has no black, so it would empty everything; {_CURE}")
    return body
