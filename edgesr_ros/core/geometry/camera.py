"""Calibrated cameras and the pair that they form. Pixel centres lie on whole coordinates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.errors import InputError

MAX_SIDE = 8192
LENS_TERMS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4}


@dataclass(frozen=True, eq=False, init=False)
class Camera:
    """A camera as in sensor_msgs/CameraInfo: `k` is 3x3 or its nine numbers, `d` the lens terms.

    Cameras with equal numbers are equal, so that tables can be cached per calibration.
    """

    width: int
    height: int
    k: Array
    d: Array
    model: str

    def __init__(
        self, width: int, height: int, k: Any, d: Any = (), model: str = "plumb_bob"
    ) -> None:
        check_size("The calibrated image", width, height)
        k = _numbers(k, "The camera matrix K", shape=(3, 3))
        if min(k[0, 0], k[1, 1]) <= 0:
            raise InputError(
                f"The focal lengths in K are {k[0, 0]:g} and {k[1, 1]:g}, but must be positive; "
                "calibrate the camera."
            )
        d = np.trim_zeros(_numbers(() if d is None else d, "The distortion D", shape=(-1,)), "b")
        # Without terms a fisheye still bends its rays; any other lens is then a pinhole.
        if d.size == 0 and model != "equidistant":
            model = "plumb_bob"
        if model in ("plumb_bob", "rational_polynomial"):
            model = "plumb_bob" if d.size <= 5 else "rational_polynomial"
        if model not in LENS_TERMS:
            raise InputError(f"The lens model {model!r} is unknown; use {', '.join(LENS_TERMS)}.")
        if d.size > LENS_TERMS[model]:
            raise InputError(
                f"A {model} lens has at most {LENS_TERMS[model]} terms, not {d.size}; "
                "check the model's name, and write the terms with decimal points."
            )
        vars(self).update(width=int(width), height=int(height), k=k, d=d, model=model)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def is_pinhole(self) -> bool:
        return self.d.size == 0 and self.model != "equidistant"

    def rectified(self) -> "Camera":
        """The same camera behind a perfect lens."""
        return Camera(self.width, self.height, self.k)

    def resized(self, width: int, height: int) -> "Camera":
        """The camera of the resized image: its corners stay put, not its corner pixels' centres."""
        sx, sy = width / self.width, height / self.height
        scale = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
        return Camera(width, height, scale @ self.k, self.d, self.model)

    def _key(self) -> tuple[object, ...]:
        return self.shape, *self.k.flat, *self.d, self.model

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


@dataclass(frozen=True, eq=False, init=False)
class Rig:
    """Two cameras. `depth_to_color` is 4x4, in metres, and maps depth-frame points to colour's."""

    color: Camera
    depth: Camera
    depth_to_color: Array

    def __init__(self, color: Camera, depth: Camera, depth_to_color: Any) -> None:
        vars(self).update(color=color, depth=depth, depth_to_color=_rigid(depth_to_color))

    @property
    def cameras(self) -> tuple[Camera, ...]:
        return self.color, self.depth

    def moved(self, depth_to_color: Array) -> "Rig":
        return Rig(self.color, self.depth, depth_to_color)

    @property
    def spacing(self) -> float:
        """Colour pixels from one depth sample to the next, along the sparser axis."""
        return float(max(np.diag(self.color.k)[:2] / np.diag(self.depth.k)[:2]))


@dataclass(frozen=True, eq=False, init=False)
class CloudRig:
    """A camera beside a sensor that gives points. `depth_to_color` maps those into its frame."""

    color: Camera
    depth_to_color: Array

    def __init__(self, color: Camera, depth_to_color: Any) -> None:
        vars(self).update(color=color, depth_to_color=_rigid(depth_to_color))

    @property
    def cameras(self) -> tuple[Camera, ...]:
        return (self.color,)

    def moved(self, depth_to_color: Array) -> "CloudRig":
        return CloudRig(self.color, depth_to_color)


AnyRig = Rig | CloudRig


def _rigid(values: Any) -> Array:
    matrix = _numbers(values, "depth_to_color", shape=(4, 4))
    rotation = matrix[:3, :3]
    if not (
        np.abs(rotation @ rotation.T - np.eye(3)).max() <= 0.01
        and np.linalg.det(rotation) > 0
        and np.abs(matrix[3] - (0, 0, 0, 1)).max() < 1e-5
    ):
        raise InputError(
            "depth_to_color is not a rigid transform; give a rotation at the top left, "
            "metres in the last column and 0 0 0 1 as the last row."
        )
    return matrix


def check_size(name: str, width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(f"{name} is {width}x{height}; each side must be 1 to {MAX_SIDE} pixels.")


def _numbers(values: Any, name: str, *, shape: tuple[int, ...]) -> Array:
    try:
        array = np.array(values, dtype=np.float64).reshape(shape)
    except (TypeError, ValueError) as error:
        wanted = "a list of" if shape == (-1,) else "x".join(map(str, shape))
        raise InputError(f"{name} must be {wanted} numbers, not {values!r}.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity; calibrate the camera again.")
    array.flags.writeable = False
    return array
