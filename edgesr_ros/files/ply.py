"""Point clouds as binary PLY."""

import numpy as np
from numpy.lib.recfunctions import repack_fields

from edgesr_ros.core.arrays import Array

_PROPERTIES = dict.fromkeys("xyz", "float") | dict.fromkeys(("red", "green", "blue"), "uchar")


def encode_ply(points: Array) -> bytes:
    """`points` are those of `colored_points`; holes are left out."""
    vertices = repack_fields(points[np.isfinite(points["z"])][list(_PROPERTIES)])
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property {kind} {name}" for name, kind in _PROPERTIES.items()]
    return "\n".join([*header, "end_header", ""]).encode() + vertices.tobytes()
