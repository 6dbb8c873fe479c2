"""Keeps the camera infos and transforms, and makes a `Frame` of each pair of images."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import AnyRig, Camera, CloudRig, Rig
from edgesr_ros.core.geometry.plausibility import check_camera
from edgesr_ros.core.inputs import size_mismatch
from edgesr_ros.errors import InputError
from edgesr_ros.files.calibration import CameraInfo
from edgesr_ros.messages.camera_info import camera_from_info, info_of_message
from edgesr_ros.messages.clouds import is_cloud
from edgesr_ros.messages.deskew import sweep_motion
from edgesr_ros.messages.header import SECOND, Message, frame_of, placeholder_image
from edgesr_ros.messages.images import decode_color, decode_depth, is_disparity
from edgesr_ros.messages.infos import InfoHistory
from edgesr_ros.messages.overrides import INFO_SETTINGS, RigOverrides, Shape
from edgesr_ros.messages.own_view import CloudView, view_of_cloud
from edgesr_ros.messages.pairing import ImagePair
from edgesr_ros.messages.placement import Placement as Placement
from edgesr_ros.messages.placement import place, place_cloud
from edgesr_ros.messages.rectified import are_rectified
from edgesr_ros.messages.topics import COLOR, DEPTH
from edgesr_ros.messages.transforms import TransformTree
from edgesr_ros.settings import RigSettings

IDENTITY_TOLERANCE = 1e-6  # rounding error of a chain of transforms that cancel out
UNFIT_GUIDE = (
    "The amplitude image is left out, as the cloud's frame shows it mirrored, turned or from "
    "elsewhere; publish the sensor's optical frame in TF, or use its depth image."
)


@dataclass(frozen=True)
class Frame:
    """Everything that an `Upsampler` call takes, and where its result belongs."""

    color: Array  # black if the pair has none
    depth: Array
    rig: AnyRig
    frame_id: str
    pair: ImagePair
    cautions: tuple[str, ...] = ()
    truth: Floats | None = None
    poses: tuple[Array, Array] | None = None  # as in its `Placement`
    color_fault: str = ""  # why the pair's colour image was discarded
    is_own_view: bool = False  # there is no colour camera
    is_deskewed: bool = False  # TF has moved its points to the colour's stamp

    @property
    def arguments(self) -> tuple[Array | None, Array, AnyRig, float]:
        """The arguments of an `Upsampler` call, with the stamp that makes it part of a stream."""
        color = self.color if self.pair.has_color else None
        return color, self.depth, self.rig, self.pair.stamp / SECOND


class CalibrationStore:
    def __init__(self, image_topics: tuple[str, str], info_topics: tuple[str, str]) -> None:
        self.transforms = TransformTree()
        self.recorded_extrinsic: Array | None = None
        self.float_unit: float | str = "auto"
        self.image_topics, self.info_topics = image_topics, info_topics
        self.infos = InfoHistory(), InfoHistory()
        self._has_seen_color = False
        self.configure(RigSettings())

    def configure(self, settings: RigSettings) -> None:
        self._overrides = RigOverrides(settings)
        self._compressed_shapes: dict[int, Shape] = {}
        self._cloud_view: CloudView | None = None

    def expects_info(self, pair: ImagePair) -> bool:
        """Whether an image arrived before its own info, which may bring a new calibration."""
        images = {COLOR: pair.color, DEPTH: pair.depth} if pair.has_color else {DEPTH: pair.depth}
        return any(
            not self._overrides.files[stream] and self.infos[stream].is_pending_for(image)
            for stream, image in images.items()
        )

    def color_camera(self, stamp: int) -> tuple[Camera, str]:
        """The camera and its frame as far as they are known without an image."""
        info, frame = self._info(COLOR, placeholder_image(stamp, None))
        rectified = are_rectified(self.image_topics, (info, info), self._overrides.choices)
        return camera_from_info(info, is_rectified=rectified[COLOR]), frame

    def locate(self, pair: ImagePair) -> Placement:
        images = pair.color, pair.depth
        self._has_seen_color |= pair.has_color or bool(frame_of(pair.color))
        if not self._is_calibrated(COLOR, pair.color) and (own := self._own_view(pair)):
            return own
        color, color_frame = self._info(COLOR, *images)
        if not (color_frame or self._has_seen_color):
            raise InputError(
                f"There is no colour image on {self.image_topics[COLOR]}, and no info that names "
                "its frame; start the colour camera, or publish its info."
            )
        if is_cloud(pair.depth):
            depth, depth_frame = color, frame_of(pair.depth)
        else:
            depth, depth_frame = self._info(DEPTH, *images[::-1])
        extrinsic, cautions = self._extrinsic(color_frame, depth_frame, pair.stamp)
        rectified = self._rectified(pair, color, depth)
        if is_cloud(pair.depth):
            motion = sweep_motion(
                self.transforms, pair, (color_frame, depth_frame), extrinsic, self._unit
            )
            placement = replace(place_cloud(color, rectified[COLOR], extrinsic), motion=motion)
        else:
            placement = place((color, depth), rectified, extrinsic)
        frame_id = color_frame or pair.color.header.frame_id
        return replace(placement, frame_id=frame_id, cautions=cautions + placement.cautions)

    def _own_view(self, pair: ImagePair) -> Placement | None:
        """If there is no colour camera, or only an organised cloud's own amplitude image."""
        depth, own = pair.depth, frame_of(pair.depth)
        if not is_cloud(depth):
            if self._has_seen_color:
                return None
            info, frame = self._info(DEPTH, depth, pair.color)
            camera = camera_from_info(info, is_rectified=self._rectified(pair, info, info)[DEPTH])
            rig = Rig(camera.rectified(), camera, np.eye(4))
            return Placement(rig, frame, check_camera("depth", camera), is_own_view=True)
        has_guide, count = self._has_seen_color, depth.height * depth.width
        if has_guide and count and math.prod((self._shape(COLOR, pair.color) or ())[:2]) != count:
            return None
        view = view_of_cloud(depth, self.transforms, self._unit, has_guide, self._cloud_view)
        if has_guide and frame_of(pair.color) not in (own, view.frame):
            return None
        self._cloud_view, mount = view, self.transforms.lookup(view.frame, own, pair.stamp)
        cautions = (UNFIT_GUIDE,) if has_guide and not view.fits_guide else ()
        return Placement(
            CloudRig(view.camera, mount), view.frame, cautions, is_own_view=not view.fits_guide
        )

    @property
    def _unit(self) -> float:
        """Of a cloud, in metres."""
        return 1.0 if self.float_unit == "auto" else float(self.float_unit)

    def _rectified(self, pair: ImagePair, *infos: CameraInfo) -> tuple[bool, bool]:
        color, depth = self._overrides.choices
        depth = "true" if is_disparity(pair.depth) and depth == "auto" else depth
        return are_rectified(self.image_topics, infos, (color, depth))

    def _extrinsic(self, color: str, depth: str, stamp: int) -> tuple[Array, tuple[str, ...]]:
        """The transform between two frames, and any caution about it."""
        for given in (self._overrides.extrinsic, self.recorded_extrinsic):
            if given is not None:
                return given, ()
        if not (color and depth):
            raise InputError(
                f"The {'depth' if color else 'colour'} image names no frame, so TF cannot "
                "give the transform; set extrinsic (0 0 0 0 0 0 1 if the depth is registered)."
            )
        found, nominal = (
            self.transforms.lookup(color, depth, stamp),
            self._overrides.nominal_extrinsic,
        )
        is_one_frame = color.lstrip("/") == depth.lstrip("/")
        if nominal is None or is_one_frame or np.abs(found - np.eye(4)).max() > IDENTITY_TOLERANCE:
            return found, ()
        return nominal, (
            f"TF gives the identity from {depth!r} to {color!r}, as an uncalibrated driver does, "
            f"so nominal_extrinsic ({1000 * np.linalg.norm(nominal[:3, 3]):.0f} mm) is used; "
            "calibrate the camera, or set extrinsic, for a closer fit.",
        )

    def _is_calibrated(self, stream: int, image: Message) -> bool:
        return bool(self._overrides.files[stream] or self.infos[stream].of(image))

    def _info(self, stream: int, image: Message, other: Message = None) -> tuple[CameraInfo, str]:
        """The calibration of an image, and its frame. `other` is the other stream's image."""
        message, file = self.infos[stream].of(image), self._overrides.files[stream]
        if file:
            info = file.info(self._shape(stream, image), self.image_topics[stream])
        elif message:
            info = info_of_message(message)
        elif other is not None and (shared := self._shared_info(stream, image, other)):
            return shared
        else:
            raise InputError(
                f"There is no camera info on {self.info_topics[stream]}; give its topic, or a "
                f"calibration file as {INFO_SETTINGS[stream]}."
            )
        return info, frame_of(image, message)

    def _shared_info(
        self, stream: int, image: Message, other: Message
    ) -> tuple[CameraInfo, str] | None:
        """An amplitude image takes the depth's info, and a disparity image the left camera's."""
        if not (stream == COLOR or is_disparity(image)) or not self._is_calibrated(
            1 - stream, other
        ):
            return None
        info, frame = self._info(1 - stream, other)
        is_same_size = (self._shape(stream, image) or ())[:2] == camera_from_info(info).shape
        return (info, frame) if frame and frame == frame_of(image) and is_same_size else None

    def _shape(self, stream: int, image: Message) -> Shape | None:
        image = image.image if is_disparity(image) else image
        if hasattr(image, "height"):
            return image.height, image.width
        # Decoded once: a later image of another size is refused for not fitting its calibration.
        if stream not in self._compressed_shapes and hasattr(image, "data"):
            self._compressed_shapes[stream] = (decode_color, decode_depth)[stream](image).shape
        return self._compressed_shapes.get(stream)


def decode_frame(
    pair: ImagePair,
    locate: Callable[[ImagePair], Placement],
    decode: Callable[[Message], Array] = decode_color,
) -> Frame:
    """Falls back to depth only if the colour is unusable, so that no obstacle goes unreported."""
    color, color_fault = None, ""
    if pair.has_color:
        try:
            color = decode(pair.color)
        except InputError as error:
            color_fault = str(error)
    placement = locate(pair.without_color() if color_fault else pair)
    if placement.is_own_view:
        color, pair = None, pair.without_color()
    if color is not None:
        color_fault = size_mismatch("colour", color, placement.rig.color)
    if color is None or color_fault:
        pair = pair.without_color() if color_fault else pair
        color = np.broadcast_to(np.uint8(0), (*placement.rig.color.shape, 3))
    depth = decode_depth(pair.depth)
    return Frame(
        color,
        placement.motion.undo(depth) if placement.motion else depth,
        placement.rig,
        placement.frame_id,
        pair,
        placement.cautions,
        poses=placement.poses,
        color_fault=color_fault,
        is_own_view=placement.is_own_view,
        is_deskewed=placement.motion is not None,
    )
