"""What alignment did to a frame."""

from dataclasses import dataclass

LASTING_PIXELS = 2.0  # a calibration that is off by more costs what upsampling gains
CURE = "record ten seconds of a room and run `edgesr calibrate`"


@dataclass(frozen=True)
class Alignment:
    pixels: float = 0.0  # how far the depth was moved in the output image, RMS
    degrees: float = 0.0  # and turned
    lasting_pixels: float = 0.0  # the part that stays from frame to frame: the calibration's error
    lasting_degrees: float = 0.0
    is_measured: bool = False  # else the last look showed too little, and the estimate was kept
    is_lost: bool = False  # the misalignment is beyond reach, and the confidence is lowered
    is_color_stuck: bool = False  # the colour image repeats while the depth moves, and is not used

    @property
    def warning(self) -> str:
        """For the user; empty if all is well."""
        return self.complaint(CURE)

    def complaint(self, cure: str) -> str:
        """The warning, with another cure for a wrong calibration."""
        if self.is_lost:
            return (
                "Depth and colour are too far apart to align, so the depth is wrong and its "
                f"confidence is lowered. To mend it, {cure}."
            )
        if self.is_color_stuck:
            return (
                "The colour image stays the same while the depth moves, so the frames come from "
                "depth alone; check the colour camera."
            )
        if self.lasting_pixels > LASTING_PIXELS:
            return (
                f"The calibration is off by {self.lasting_pixels:.1f} px "
                f"({self.lasting_degrees:.2f} degrees), which align corrects while it sees "
                f"silhouettes. To mend it, {cure}."
            )
        return ""
