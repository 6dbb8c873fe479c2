"""Sharp depth at the colour camera's resolution, in real time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgesr_ros.errors import InputError, InputWarning

if TYPE_CHECKING:
    from edgesr_ros.core.geometry.camera import Camera, CloudRig, Rig
    from edgesr_ros.core.result import Result
    from edgesr_ros.messages.rigs import read_camera, read_rig
    from edgesr_ros.reading import read_frames
    from edgesr_ros.upsampler import Upsampler

__all__ = [
    "Camera",
    "CloudRig",
    "InputError",
    "InputWarning",
    "Result",
    "Rig",
    "Upsampler",
    "read_camera",
    "read_frames",
    "read_rig",
]

# Loaded on first use, so that a command handles signals and shows its help at once.
_HOMES = {
    "Camera": "core.geometry.camera",
    "CloudRig": "core.geometry.camera",
    "Rig": "core.geometry.camera",
    "Result": "core.result",
    "Upsampler": "upsampler",
    "read_camera": "messages.rigs",
    "read_frames": "reading",
    "read_rig": "messages.rigs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
