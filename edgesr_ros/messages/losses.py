"""Counts what goes missing between the camera and the output, and writes warnings about it."""

from dataclasses import astuple, dataclass
from operator import add

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.result import Result
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.encoding import MILLIMETRE, is_sixteen_bit

MAX_COUNT = 65534  # 0 and 65535 are holes
NEARLY_EMPTY = 0.01  # of an image's pixels
BLACK = 16  # levels; video's black is 16
COVERAGE_SMOOTHING = 0.3  # the weight of the latest frame
MANY_UNPAIRED = 0.2  # of a stream's images; jitter and a lost message now and then stay below it


@dataclass(frozen=True)
class Overflow:
    """Pixels with depth, and those that 16 bits cannot hold. Frames add up with `+`."""

    filled: int = 0
    too_far: int = 0
    too_near: int = 0

    def __add__(self, other: "Overflow") -> "Overflow":
        return Overflow(*map(add, astuple(self), astuple(other)))

    def warning(self, unit: float, cure: str) -> str:
        """Empty if all fits. `unit` is metres per count; `cure` starts in lower case."""
        causes = [
            f"{100 * count / self.filled:.3g} % of the depth {cause}"
            for count, cause in (
                (self.too_far, f"lies beyond {MAX_COUNT * unit:.3g} m"),
                (self.too_near, f"is nearer than {unit / 2:g} m"),
            )
            if count
        ]
        if not causes:
            return ""
        return f"{' and '.join(causes)}, which a 16-bit output cannot hold, so it is lost; {cure}."


def count_overflow(depth: Floats, unit: float) -> Overflow:
    """Counts the valid pixels that `to_counts(depth, unit)` would turn into holes."""
    limits = depth > 0, depth >= (MAX_COUNT + 0.5) * unit, depth < unit / 2
    return Overflow(*(int(np.count_nonzero(pixels)) for pixels in limits))


@dataclass(frozen=True)
class Losses:
    """Counts for one frame. `sum(each, Losses())` adds them up over many frames."""

    frames: int = 0
    empty_inputs: int = 0  # frames that came in nearly empty
    empty_outputs: int = 0  # frames that came in with depth, and went out nearly empty
    unpaired_colors: int = 0
    unpaired_depths: int = 0
    overflow: Overflow = Overflow()
    colorless: int = 0  # frames made from depth alone
    dark: int = 0  # frames whose colour image is black
    low_coverage: int = 0  # frames with far less coverage than the stream has had

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(*map(add, vars(self).values(), vars(other).values()))

    def warnings(self) -> list[str]:
        cure = "set output_encoding to 32FC1, or correct depth_unit or float_unit"
        colors = self._colorless(), self._dark()
        depths = self._low_coverage(), self._empty_inputs(), self._empty_outputs()
        texts = *colors, *depths, self.overflow.warning(MILLIMETRE, cure), self._unpaired()
        return list(filter(None, texts))

    def _colorless(self) -> str:
        if not self.colorless:
            return ""
        return (
            f"{self.colorless} of {self.frames} frames come from depth alone, with rougher edges "
            "and no colour image, as the colour was silent, unusable or stamped too far away; "
            "check the colour camera, or raise max_skew."
        )

    def _dark(self) -> str:
        if not self.dark:
            return ""
        return (
            f"{self.dark} of {self.frames} colour images are black, so the edges are rougher and "
            "nothing is aligned; check the light, the exposure and the lens cover."
        )

    def _low_coverage(self) -> str:
        if not self.low_coverage:
            return ""
        return (
            f"The coverage of {self.low_coverage} of {self.frames} frames is under a third of "
            "what it was; unless the camera faces open space, check it for dirt, sunlight or a "
            "cover."
        )

    def _empty_inputs(self) -> str:
        if not self.empty_inputs:
            return ""
        return (
            f"{self.empty_inputs} of {self.frames} frames are empty or nearly so, as the camera "
            "gave hardly any valid depth; check that it is uncovered, that its emitter is on, and "
            "that the scene is within its range."
        )

    def _empty_outputs(self) -> str:
        if not self.empty_outputs:
            return ""
        return (
            f"{self.empty_outputs} of {self.frames} frames are empty or nearly so, though the "
            "camera gave depth; check min_depth, max_depth, min_confidence, the depth's unit and "
            "the calibration."
        )

    def _unpaired(self) -> str:
        """Unpaired colour images by themselves get no warning, since no depth is lost."""
        colors, depths = self.frames + self.unpaired_colors, self.frames + self.unpaired_depths
        if self.unpaired_depths <= MANY_UNPAIRED * depths:
            return ""
        loss = f"{100 * self.unpaired_depths / depths:.0f} % of the depth images have no partner"
        if self.unpaired_colors > MANY_UNPAIRED * colors:
            return (
                f"{loss}, and are lost, as no colour image is stamped near enough; synchronise the "
                "cameras, or raise max_skew."
            )
        return (
            f"{loss}, and are lost, as colour comes at {100 * colors / depths:.0f} % of the "
            "depth's rate; raise the colour's rate, which a long exposure in dim light may limit."
        )


class LossCounter:
    """Counts one stream's losses, comparing each frame's coverage with the best so far."""

    def __init__(self) -> None:
        self._recent = self._best = 0.0

    def count(self, frame: Frame, result: Result, output_encoding: str) -> Losses:
        if is_sixteen_bit(frame, output_encoding):
            overflow = count_overflow(result.depth, MILLIMETRE)
        else:
            overflow = Overflow(int(np.count_nonzero(result.depth > 0)))
        coverage = overflow.filled / result.depth.size
        self._recent += COVERAGE_SMOOTHING * (coverage - self._recent)
        self._best = max(self._best, self._recent)
        colors, depths = frame.pair.skipped
        return count_empty(frame.depth, result) + Losses(
            unpaired_colors=colors,
            unpaired_depths=depths,
            overflow=overflow,
            colorless=int(not (frame.pair.has_color or frame.is_own_view)),
            dark=int(
                frame.pair.has_color and np.mean(frame.color[::8, ::8] > BLACK) < NEARLY_EMPTY
            ),
            low_coverage=int(NEARLY_EMPTY <= coverage < self._best / 3),
        )


def count_empty(given: Array, result: Result) -> Losses:
    """One frame, and whether it came in or went out nearly empty."""
    is_empty = np.count_nonzero(result.depth > 0) < NEARLY_EMPTY * result.depth.size
    is_input_empty = is_empty and _valid_share(given) < NEARLY_EMPTY
    return Losses(1, int(is_input_empty), int(is_empty and not is_input_empty))


def _valid_share(depth: Array) -> float:
    if depth.ndim == 3 and depth.shape[2] == 3:
        return np.count_nonzero(np.abs(depth).sum(axis=2) > 0) / max(depth[..., 0].size, 1)
    return float(np.mean((depth > 0) & (depth < (np.inf if depth.dtype.kind == "f" else 65535))))
