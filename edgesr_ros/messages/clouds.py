"""Decodes PointCloud2 messages, with their fields in any order and at any offset."""

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.inputs import check_point_count, is_return
from edgesr_ros.errors import InputError
from edgesr_ros.messages.header import SECOND, Message, stamp_of

# By PointField's numbers.
_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1))
_TIME_FIELDS = "t", "time", "timestamp", "time_stamp", "offset_time"
LONGEST_SWEEP = 1.0  # seconds
LIVOX_CURE = (
    "is Livox's own CustomMsg; set the driver's xfer_format to 0, so that it sends PointCloud2."
)


def is_cloud(message: Message) -> bool:
    return hasattr(message, "point_step")


def is_livox_type(name: str) -> bool:
    return name.startswith("livox") and name.endswith("/CustomMsg")


def decode_cloud(message: Message) -> Floats:
    """(height, width, 3), as sent: no return is NaN or the origin."""
    fields = {field.name: field for field in message.fields}
    if not all(
        axis in fields and _TYPES.get(fields[axis].datatype, "i")[0] == "f" for axis in "xyz"
    ):
        raise InputError(
            f"The cloud has the fields {', '.join(map(repr, fields)) or '(none)'}, but needs x, y "
            "and z as FLOAT32 or FLOAT64; have the driver send those."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return np.stack([_values(message, fields[axis]) for axis in "xyz"], 2, dtype=np.float32)


def point_times(message: Message) -> Floats | None:
    """(height, width) seconds after the header's stamp; None if no field tells them.

    Drivers count seconds or nanoseconds, from the stamp or from their clock's start.
    """
    fields = [f for f in message.fields if f.name in _TIME_FIELDS and f.datatype in _TYPES]
    if not (fields and (is_real := is_return(decode_cloud(message))).any()):
        return None
    values = _values(message, fields[0])
    first, last = float(values[is_real].min()), float(values[is_real].max())
    unit = 1 if values.dtype.kind == "f" and last - first < LONGEST_SWEEP else 1 / SECOND
    if not 0 < unit * (last - first) < LONGEST_SWEEP:
        return None
    # On another clock than the stamp's, the sweep is taken to begin at the stamp.
    starts = 0, stamp_of(message) / SECOND, unit * first
    start = next(each for each in starts if abs(unit * first - each) < LONGEST_SWEEP)
    return (unit * np.where(is_real, values.astype(float), first) - start).astype(np.float32)


def _values(message: Message, field: Message) -> Array:
    """A view of one field, of shape (height, width)."""
    height, width, step = message.height, message.width, message.point_step
    check_point_count(height * width)
    dtype = np.dtype(_TYPES[field.datatype]).newbyteorder(">" if message.is_bigendian else "<")
    if not height * width:
        return np.empty((1, 0), dtype)
    if field.offset + dtype.itemsize > step:
        raise InputError(
            f"The cloud's field {field.name!r} lies beyond its point_step of {step}; correct the "
            "driver's offsets."
        )
    data = np.frombuffer(message.data, np.uint8)
    # Some drivers leave row_step wrong, so it counts only if the rows are longer than their points.
    row_step = (
        width * step if data.size == height * width * step else max(message.row_step, width * step)
    )
    if data.size < height * row_step:
        raise InputError(
            f"The cloud has {data.size} bytes, but {width}x{height} points of {step} need "
            f"{height * row_step}; check the driver's width, height and point_step."
        )
    return np.ndarray((height, width), dtype, data, field.offset, (row_step, step))
