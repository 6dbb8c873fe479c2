"""`fill_holes`, for every method: the surface model runs on a grid of the finished depth.

That grid is in the colour camera's view, since a shadow has no place on the sensor.
"""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Mask
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.geometry.noise import white_noise
from edgesr_ros.core.geometry.reduction import detail_stride
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.methods.edges.cells import RADIUS
from edgesr_ros.core.methods.edges.stage import EdgeStage, Refined
from edgesr_ros.core.methods.sensors import CAMERA
from edgesr_ros.core.methods.surfaces.network import SURFACE_MODEL
from edgesr_ros.core.methods.surfaces.stage import SurfaceStage
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.weight_files import path_for
from edgesr_ros.settings import AlgorithmSettings

LEAST_PITCH = 2  # pixels
AROUND = 3  # samples
BEYOND_RANGE = 1.25  # far from any sample planes run wild, so none may leave the frame's by more


class HoleFiller:
    def __init__(self, settings: AlgorithmSettings, loader: Loader) -> None:
        self._settings = settings
        self._surfaces = SurfaceStage(path_for(SURFACE_MODEL, settings.weights), loader)
        self._edges = EdgeStage(CAMERA, path_for(CAMERA.model, settings.weights), loader)

    def fill(self, color: Bytes, samples: Samples, result: DepthMap) -> DepthMap:
        holes = self._narrow_holes(np.isnan(result.depth), max(samples.spacing, 1))
        if not holes.any():
            return result
        pitch = max(round(samples.spacing * detail_stride(samples)), LEAST_PITCH)
        whole = self._edges.upsample(color, self._completed(color, result, pitch), RADIUS)
        # An edge pixel is the left or upper one of a jump, so it may lie just outside a hole.
        touches = cv2.dilate(holes.view(np.uint8), np.ones((2, 2), np.uint8), anchor=(0, 0)) > 0
        return DepthMap(
            np.where(holes, whole.depth, result.depth),
            np.where(touches, whole.edges, result.edges),
            np.where(holes, whole.confidence, result.confidence),
        )

    def _narrow_holes(self, is_empty: Mask, spacing: float) -> Mask:
        """The pixels of the holes whose largest disc is at most `fill_holes` spacings across."""
        # The samples around a hole have already reached `max_gap` into it from either side.
        radius = ((self._settings.fill_holes + 1) / 2 - self._settings.max_gap) * spacing + 1
        padded = np.pad(is_empty, 1).view(np.uint8)
        inland = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
        count, labels = cv2.connectedComponents(is_empty.view(np.uint8))
        is_narrow = np.ones(count, bool)
        is_narrow[labels[inland > radius]] = False
        return is_empty & is_narrow[labels]

    def _completed(self, color: Bytes, result: DepthMap, step: int) -> Refined:
        shape = result.depth.shape
        rows, columns = (np.arange(min(step // 2, n - 1), n, step) for n in shape)
        u, v = np.meshgrid(columns.astype(np.float32), rows.astype(np.float32))
        z, sure = (image[np.ix_(rows, columns)] for image in (result.depth, result.confidence))
        samples = Samples(u, v, z, np.zeros_like(z), (float(step),) * 2, float(step), shape)
        # Pixels that are more likely wrong than right do not steer the fit.
        likely = samples._replace(z=np.where(sure > 0.5, z, np.float32(np.nan)))
        fitted, known = self._surfaces.fit(color, likely, np.where(z > 0, sure, 1)), z > 0
        near, far = np.fmin.reduce(z, None) / BEYOND_RANGE, np.fmax.reduce(z, None) * BEYOND_RANGE
        is_wild = (fitted.z < near) | (fitted.z > far)
        z = np.where(known, z, fitted.z.clip(near, far))
        # The model takes the depth around a hole as right, so a fill is no surer than that depth.
        around = cv2.GaussianBlur(fill_from_nearest(np.where(known, sure, np.nan)), (0, 0), AROUND)
        confidence = np.where(known, np.float32(1), fitted.confidence * ~is_wild * around)
        return Refined(samples._replace(z=z, noise=white_noise(z)), confidence)
