"""ROS calibration YAML files, as camera_calibration writes them."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from edgesr_ros.errors import InputError
from edgesr_ros.files.documents import read_yaml


def read_camera_info(path: str) -> Any:
    """An object with the fields of a CameraInfo message."""
    document = read_yaml(Path(path).expanduser())

    def numbers(name: str) -> list[float]:
        return [float(value) for value in document[name]["data"]]

    try:
        roi = document.get("roi") or {}
        sides = ("x_offset", "y_offset", "width", "height")
        return SimpleNamespace(
            header=SimpleNamespace(frame_id=""),
            width=int(document["image_width"]),
            height=int(document["image_height"]),
            k=numbers("camera_matrix"),
            d=numbers("distortion_coefficients"),
            p=numbers("projection_matrix") if "projection_matrix" in document else [0.0] * 12,
            distortion_model=str(document.get("distortion_model") or ""),
            binning_x=int(document.get("binning_x", 0)),
            binning_y=int(document.get("binning_y", 0)),
            roi=SimpleNamespace(**{side: int(roi.get(side, 0)) for side in sides}),
        )
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"lacks {error}" if isinstance(error, KeyError) else f"is malformed ({error})"
        raise InputError(
            f"The calibration {path} {fault}; give a file as camera_calibration writes it, with "
            "image_width, image_height, camera_matrix and distortion_coefficients."
        ) from error
