"""Lowers the confidence around the samples that were overruled on weak evidence."""

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.fast.cells import floor
from edgesr_ros.core.methods.fast.planes import BETWEEN, THIN_SUPPORT, Planes
from edgesr_ros.core.methods.fast.shadows import SHADOW_STEP
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.core.runtime.jit import inlined, kernel, single, unsigned

STRAY_CONFIDENCE = 0.2  # where a lone near sample was rejected: it may have been a thing
LEAST_CONFIDENCE = 0.01  # as 0 means that a pixel is empty
SURE = 0.95  # a more confident sample is not worth the time that a cap takes
FOOTPRINT = 0.6  # half the side, in spacings, of the square in which a sample's trust counts


def lower_confidence(surface: Surface, planes: Planes, samples: Samples, trust: Floats) -> None:
    """`trust` is each sample's own confidence."""
    reach = single(FOOTPRINT * planes.spacing)
    _doubt_strays(planes, surface.depth, surface.confidence, reach)
    _doubt_samples(samples.u, samples.v, trust, surface.confidence, reach)


@kernel
def _doubt_strays(planes: Planes, depth: Floats, confidence: Floats, reach: float) -> None:
    height, width = depth.shape
    for n in range(len(planes.w)):
        if planes.support[n] < single(THIN_SUPPORT[0]) and planes.layering[n] != single(BETWEEN):
            u, v, w = planes.u[n], planes.v[n], planes.w[n]
            y, x = min(max(int(v + 0.5), 0), height - 1), min(max(int(u + 0.5), 0), width - 1)
            if (1 - SHADOW_STEP) * w * depth[y, x] > 1:
                _cap(confidence, u, v, reach + reach, single(STRAY_CONFIDENCE))


@kernel
def _doubt_samples(u: Floats, v: Floats, trust: Floats, confidence: Floats, reach: float) -> None:
    for i in range(trust.shape[0]):
        for j in range(trust.shape[1]):
            if trust[i, j] < SURE:
                _cap(
                    confidence, u[i, j], v[i, j], reach, max(trust[i, j], single(LEAST_CONFIDENCE))
                )


@inlined
def _cap(confidence: Floats, u: float, v: float, reach: float, most: float) -> None:
    height, width = confidence.shape
    left, right = max(-floor(reach - u), 0), min(floor(u + reach) + 1, width)
    for y in range(max(-floor(reach - v), 0), min(floor(v + reach) + 1, height)):
        for x in range(left, right):
            confidence[unsigned(y), unsigned(x)] = min(confidence[unsigned(y), unsigned(x)], most)
