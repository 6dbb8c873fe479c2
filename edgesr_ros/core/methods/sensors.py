"""What each value of the setting `sensor` means."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Sensor:
    name: str
    # A camera has noise, shadows and codes for "no reading", and its frames must be quick. Any
    # other sensor is an exact reduction of a clean map, which may hold disparity.
    is_camera: bool = False
    is_point: bool = False  # each sample is one pixel of the map, off its block's centre
    is_blurred: bool = False  # each is a weighted mean, so beside a jump it lies on neither side
    # Tukey's cutoff in the plane fit, as a share of w, is least_outlier plus so many deviations.
    least_outlier: float = 0.004
    outlier_deviations: float = 4.5
    bend: float = 0.0  # the largest second difference of a straight line, over that cutoff
    steepness_penalty: float = 0.02  # the share of their rise that counts as a bend

    @property
    def model(self) -> str:
        """The name of its edge network."""
        return f"fast_{self.name}"


SENSORS = {
    sensor.name: sensor
    for sensor in (
        # Mixed values line up across a jump too, so a camera's lines must be straighter.
        Sensor(name="tof", is_camera=True, outlier_deviations=5.0, bend=0.5, steepness_penalty=0.0),
        # A plane must span the map's quantisation, which does not show as noise.
        Sensor(name="point", is_point=True, least_outlier=0.02, bend=1.0),
        Sensor(name="area", is_blurred=True),
    )
}
CAMERA = SENSORS["tof"]
