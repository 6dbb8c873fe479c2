"""What `edgesr calibrate` writes: a preset, and a picture to judge it by."""

import io
import os
from typing import Any

import cv2
import numpy as np
from ruamel.yaml import YAML

from edgesr_ros.bags.inputs import Inputs
from edgesr_ros.core.arrays import Bytes
from edgesr_ros.extrinsics.estimate import Estimate
from edgesr_ros.files.presets import CALIBRATED, FILE_SETTINGS, FORMAT_VERSION
from edgesr_ros.messages.topics import info_beside, without_transport
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler

PICTURE_WIDTH = 960  # of each half


def preset_text(estimate: Estimate, inputs: Inputs, kept: dict[str, Any]) -> bytes:
    """`kept` is what the user chose, by options or in another preset."""
    document: dict[str, Any] = {"version": FORMAT_VERSION}
    for stream, image, info in zip(("color", "depth"), inputs.images, inputs.infos, strict=True):
        document[f"{stream}_topic"] = without_transport(image)
        if info != info_beside(image):
            document[f"{stream}_info_topic"] = info
    if estimate.frame.frame_id not in ("", "0"):
        document["frame"] = estimate.frame.frame_id
    for name, value in kept.items():
        if name in FILE_SETTINGS and value:  # the preset may be used from any folder
            value = os.path.abspath(os.path.expanduser(value))  # noqa: PTH100, PTH111
        document[name] = list(value) if isinstance(value, tuple) else value
    document["extrinsic"] = [round(number, 6) for number in estimate.extrinsic]
    if estimate.stamp_offset is not None:
        document["stamp_offset"] = round(estimate.stamp_offset, 4)
    document[CALIBRATED] = True
    text, (degrees, mm, _) = io.BytesIO(), estimate.errors
    text.write(
        f"# By edgesr calibrate, with standard errors of {degrees} degrees and {mm} mm.\n".encode()
    )
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 100
    yaml.representer.default_flow_style = None
    yaml.dump(document, text)
    return text.getvalue()


def before_and_after(estimate: Estimate, settings: Settings) -> Bytes:
    """The depth's edges over the colour, with nothing but the two calibrations to place them."""
    frame = estimate.frame
    scale = min(PICTURE_WIDTH / frame.rig.color.width, 1)
    plain = {"align": False, "output_scale": scale, "mask": ""}  # a mask may be of another scale
    upsample = Upsampler(**settings.part(AlgorithmSettings) | plain)
    halves = []
    for name, transform in ("before", frame.rig.depth_to_color), ("after", estimate.depth_to_color):
        result = upsample(frame.color, frame.depth, frame.rig.moved(transform))
        half = np.array(
            np.broadcast_to(np.atleast_3d(result.color), (*result.edges.shape, 3)), order="C"
        )
        half[cv2.dilate(result.edges, np.ones((2, 2), np.uint8)) > 0] = 0, 255, 0
        half[:30, :100] //= 3
        halves.append(
            cv2.putText(
                half, name, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 1, cv2.LINE_AA
            )
        )
    return np.hstack(halves)
