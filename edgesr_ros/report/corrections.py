"""What alignment did over a whole recording."""

import math
from dataclasses import dataclass, field

from edgesr_ros.core.methods.align.stage import SETTLED
from edgesr_ros.core.methods.align.status import CURE, LASTING_PIXELS, Alignment

CURE_ONCE_CALIBRATED = (
    "check what a calibrated preset cannot mend: each camera's own calibration, which images are "
    "rectified, and whether the mount has moved since"
)


@dataclass
class Corrections:
    is_calibrated: bool = False  # the transform is the one that `edgesr calibrate` found
    has_color: bool = True
    frames: int = 0  # on which `align` acted
    measured: int = 0  # that showed enough outlines
    lost: int = 0
    stuck: int = 0  # whose colour had stopped
    last: Alignment = field(default_factory=Alignment)  # of the frames within reach
    _lasting: float = 0.0
    _pixels: float = 0.0
    _pixels2: float = 0.0
    _degrees: float = 0.0

    def add(self, alignment: Alignment) -> None:
        self.frames += 1
        self.measured += alignment.is_measured
        self.lost += alignment.is_lost
        self.stuck += alignment.is_color_stuck
        self.last = self.last if alignment.is_lost or alignment.is_color_stuck else alignment
        self._lasting += alignment.lasting_pixels
        self._pixels += alignment.pixels
        self._pixels2 += alignment.pixels**2
        self._degrees += alignment.degrees

    @property
    def pixels(self) -> float:
        """The mean correction."""
        return self._pixels / max(self.frames, 1)

    @property
    def degrees(self) -> float:
        return self._degrees / max(self.frames, 1)

    @property
    def scatter(self) -> float:
        """Of the correction from frame to frame, in pixels. A wrong calibration causes none."""
        return math.sqrt(max(self._pixels2 / max(self.frames, 1) - self.pixels**2, 0))

    @property
    def is_shaken(self) -> bool:
        return self.scatter > LASTING_PIXELS and not self.lost

    @property
    def standing_pixels(self) -> float:
        """The part of the correction that frames share, and so cannot check against each other."""
        lasting = max(self._lasting / max(self.frames, 1), self.last.lasting_pixels)
        return lasting if self.is_shaken else max(lasting, self.pixels)

    @property
    def is_unmatched(self) -> bool:
        return self.has_color and self.frames > 0 and not self.measured

    @property
    def is_unchecked(self) -> bool:
        """Alignment was off, or matched no frame."""
        return self.has_color and not self.measured

    @property
    def cure(self) -> str:
        """Of a wrong calibration."""
        return CURE_ONCE_CALIBRATED if self.is_calibrated else CURE

    def summary(self) -> str:
        if not self.frames:
            return "Alignment is off, so the calibration's error was not measured."
        if not self.has_color:
            return "No frame has a colour image to align the depth with."
        if not self.measured:
            return "Alignment matched the outlines in no frame, and left the depth where it was."
        moved = f"Alignment moved the depth by {self.pixels:.1f} px ({self.degrees:.2f} degrees)"
        if self.measured < SETTLED:
            return f"{moved} on average, in too few frames to tell whether that lasts."
        return (
            f"{moved} on average. At the end, it put the calibration's error at "
            f"{self.last.lasting_pixels:.1f} px ({self.last.lasting_degrees:.2f} degrees)."
        )

    def complaints(self) -> list[str]:
        lost = Alignment(is_lost=True).complaint(self.cure)
        error = f"Error in {self.lost} of {self.frames} frames: {lost}"
        warning = f"Warning: {self.last.complaint(self.cure)}"
        stuck = f"In {self.stuck} of {self.frames} frames: {Alignment(is_color_stuck=True).warning}"
        texts = (error, self.lost), (stuck, self.stuck), (warning, self.last.warning)
        return [text for text, applies in texts if applies]
