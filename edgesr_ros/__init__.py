"""Sharp depth at the colour camera's resolution, in real time."""

from edgesr_ros.core.camera import Camera, Rig
from edgesr_ros.core.upsampler import Result, Upsampler
from edgesr_ros.errors import InputError

__all__ = ["Camera", "InputError", "Result", "Rig", "Upsampler"]
