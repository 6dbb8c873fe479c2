"""The manual's animation: a camera's depth beside the output, while the scene changes."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.benchmarks import clips
from edgesr_ros.lab.benchmarks.timing import RATE
from edgesr_ros.lab.demo import motorcycle_pair
from edgesr_ros.report.pictures import depth_colors, labelled, tiled
from edgesr_ros.report.splat import splat
from edgesr_ros.upsampler import Upsampler

WIDTH = 352
MILLISECONDS = 150  # a frame: slow motion
QUALITY = 25
RELIEF = 10  # the shading per share of depth from one pixel to the next, which makes noise visible


def animation(upsampler: Upsampler) -> bytes:
    """A WebP file, of the demo's photograph through the noisy simulated ToF camera."""
    color, _, disparity = motorcycle_pair()
    scene = Scene("motorcycle", color, disparity)
    stage, frames = clips.backdrop(scene, WIDTH, clips.CHANGE_FRAMES * clips.PAN), []
    for n, (event, shot) in enumerate(clips.changes(stage)):
        output = upsampler(*shot[:3], stamp=n / RATE).depth
        panels = {
            f"input: {event}": fill_from_nearest(splat(shot.depth, shot.rig)),
            "output": output,
        }
        row = [labelled(_shaded(depth), name) for name, depth in panels.items()]
        frames.append(Image.fromarray(tiled([row])))
    file = BytesIO()
    frames[0].save(
        file,
        "WebP",
        append_images=frames[1:],
        save_all=True,
        duration=MILLISECONDS,
        quality=QUALITY,
    )
    return file.getvalue()


def _shaded(depth: Floats) -> Bytes:
    colors = depth_colors(depth, np.array([1 / clips.FARTHEST, 1 / clips.LAST_BOX]))
    slope = cv2.Sobel(np.log(depth), -1, 1, 0, scale=1 / 8)
    light = (0.9 + RELIEF * np.nan_to_num(slope)).clip(0.55, 1.15)
    return np.asarray(colors * light[..., None]).clip(0, 255).astype(np.uint8)
