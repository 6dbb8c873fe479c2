"""What one frame gives."""

from dataclasses import dataclass, field

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.clearing import find_clearing
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.normals import surface_normals
from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.core.obstacles import Observed, find_obstacles
from edgesr_ros.errors import InputError


@dataclass(frozen=True)
class Result:
    depth: Floats  # NaN where unknown; metres with a rig, else the input's unit
    edges: Bytes  # 0 or 255: the edges that the fill obeyed
    confidence: Floats  # 0 to 1 that the pixel lies on the right surface; 0 where unknown
    color: Bytes  # RGB or grey as given, matching `depth` pixel for pixel; black if none was
    camera: Camera | None  # the pinhole that took them all; None without a rig
    alignment: Alignment | None = None  # None unless `align` acts
    _observed: Observed | None = field(default=None, repr=False, compare=False)

    def points(self) -> Floats:
        """(height, width, 3): x right, y down and z ahead of `camera`, in metres; NaN for holes."""
        return points_of(self.depth, self._calibrated())

    def normals(self) -> Floats:
        """(height, width, 3): unit vectors towards the camera, never taken across an edge."""
        k = self._calibrated().k
        return surface_normals(self.points(), self.edges, (float(k[0, 0]), float(k[1, 1])))

    def obstacles(self) -> Floats:
        """(n, 3): a point per `voxel_size` of all that the depth camera sees, as in `points`."""
        assert self._observed is not None
        return find_obstacles(self._observed, self._calibrated())

    def clearing(self) -> Floats:
        """(n, 3): the far ends of rays from `camera` that are known to be free, as in `points`."""
        assert self._observed is not None
        return find_clearing(self._observed, self._calibrated())

    def _calibrated(self) -> Camera:
        if self.camera is None:
            raise InputError("Points need a calibration; give the upsampler a rig.")
        return self.camera
