"""What a method gives."""

from typing import NamedTuple

from edgesr_ros.core.arrays import Bytes, Floats


class DepthMap(NamedTuple):
    depth: Floats  # NaN where unknown
    edges: Bytes  # 0 or 255
    confidence: Floats  # 0 where unknown
