"""From a bag to a transform that can be trusted, or to advice on what to record."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import Inputs
from edgesr_ros.bags.reader import Bag
from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.rigid import ROLL, X, Z, as_matrix
from edgesr_ros.core.methods.align.measure import CLEAR_SPREAD
from edgesr_ros.errors import InputError
from edgesr_ros.extrinsics.keyframes import Keyframe, choose_keyframes
from edgesr_ros.extrinsics.solver import DELAY, Solution, solve
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.encoding import POINT_CLOUD
from edgesr_ros.messages.header import stamp_of
from edgesr_ros.messages.placement import Placement
from edgesr_ros.messages.topics import DEPTH
from edgesr_ros.settings import Settings

IDENTITY = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0
LEAST_SUPPORT = 0.15  # unrelated images reach about half of it
MOST_RIVALRY = 0.8  # of the solution's support
# The largest standard errors of a result that is worth writing.
WORST_DEGREES, WORST_METRES, WORST_SECONDS = 0.25, 0.007, 0.003
ROUGH_SECONDS = 0.01  # and of an offset that is worth a second pass
ROOM_DISTANCE = 3.0  # metres, up to which those hold
SWEEP_ERROR = 0.6  # spacings, as on simulated rooms
ADVICE = (
    "Record about ten seconds in a well-lit room while you turn the camera slowly to and fro. Show "
    "it furniture, boxes or plants at several distances from 0.5 to 3 m, with upright and level "
    "outlines that stand out from what is behind them. For a LiDAR, start from a measured "
    "extrinsic, and drive past poles and cars or walk through a furnished hall."
)

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


class UndecidedError(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The recording cannot decide the calibration: {reason}. {ADVICE}")


@dataclass(frozen=True)
class Estimate:
    frame: Frame  # a good one to look at, with the rig that the search began from
    depth_to_color: Array  # for that rig
    degrees_error: float  # standard errors
    metres_error: float
    stamp_offset: float | None  # None unless the camera's motion tells it
    seconds_error: float
    frames: int
    start: str  # where the search began
    distance: float = 0.0  # of the usual silhouette, in metres

    @property
    def extrinsic(self) -> tuple[float, ...]:
        placement = Placement(self.frame.rig, "")
        placement = replace(placement, poses=self.frame.poses or placement.poses)
        matrix = placement.extrinsic(self.depth_to_color)
        return *matrix[:3, 3].tolist(), *Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()

    @property
    def errors(self) -> tuple[str, str, str]:
        """In degrees, millimetres and milliseconds. Rounded up, so that none reads as 0."""
        degrees = math.ceil(100 * self.degrees_error) / 100
        mm, ms = (math.ceil(1e4 * x) / 10 for x in (self.metres_error, self.seconds_error))
        return f"{degrees:.2f}", f"{mm:.1f}", f"{ms:.1f}"

    @property
    def change(self) -> tuple[float, float]:
        """From the start, in degrees and metres."""
        before, after = self.frame.rig.depth_to_color, self.depth_to_color
        turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).magnitude()
        return math.degrees(turn), float(np.linalg.norm(after[:3, 3] - before[:3, 3]))


@dataclass(frozen=True)
class Calibrator:
    bag: Bag
    inputs: Inputs
    chosen: Collection[str]  # the settings that the user gave
    progress: Progress

    def estimate(self, settings: Settings) -> Estimate:
        """From the recording's own transform, and failing that from the identity."""
        if self.bag.topics[self.inputs.images[DEPTH]].type == POINT_CLOUD:
            return self._from(settings, "the given transform")  # its frame may face any way
        try:
            own = next(self._frames(settings)).rig.depth_to_color
        except InputError:  # if the transform was not the cause, this will come again
            own = np.eye(4)
        if not np.allclose(own, np.eye(4)):
            try:
                return self._from(settings, "the given transform")
            except UndecidedError:
                pass
        return self._from(replace(settings, extrinsic=IDENTITY), "the identity")

    def _from(self, settings: Settings, start: str) -> Estimate:
        keyframes, solution = self._solve(settings, is_close=False)
        first = _estimate(keyframes, solution, settings, start)
        if not any(keyframe.velocity.any() for keyframe in keyframes):
            return _checked(first)
        # The speeds were measured with misplaced depth, and other images may pair now.
        offset = settings.stamp_offset if first.stamp_offset is None else first.stamp_offset
        settings = replace(settings, extrinsic=first.extrinsic, stamp_offset=offset)
        second = _estimate(*self._solve(settings, is_close=True), settings, start)
        return _checked(replace(second, frame=replace(second.frame, rig=first.frame.rig)))

    def _solve(self, settings: Settings, *, is_close: bool) -> tuple[list[Keyframe], Solution]:
        keyframes, done = choose_keyframes(self._frames(settings), settings), 0.0
        if not keyframes:
            raise UndecidedError("its depth shows no outlines")

        if (floor := _sweep_error(keyframes)) > WORST_DEGREES:
            raise InputError(
                "The recording cannot decide the calibration: the LiDAR's points lie "
                f"{floor / SWEEP_ERROR:.2f} degrees apart on average, and over "
                f"{WORST_DEGREES / SWEEP_ERROR:.2f} they place outlines too roughly; calibrate it "
                "with a target."
            )

        def advance(share: float) -> None:
            nonlocal done
            self.progress("refining" if is_close else "searching", done := done + share)

        solution = solve(keyframes, advance, is_close=is_close)
        peak = solution.peak
        if solution.support < LEAST_SUPPORT:
            raise UndecidedError(
                "no transform within 5 degrees and 100 mm puts its outlines on colour edges"
            )
        is_unique = peak.spread < CLEAR_SPREAD and peak.distance < CLEAR_SPREAD
        if not is_unique or solution.rival > MOST_RIVALRY * solution.support:
            raise UndecidedError("several transforms fit it equally well")
        if keyframes[0].is_sweep and not _do_halves_agree(keyframes, is_close):
            raise UndecidedError("its first and its second half give different transforms")
        return keyframes, solution

    def _frames(self, settings: Settings) -> Iterator[Frame]:
        reader = FrameReader(self.bag, self.inputs, settings, self.chosen)
        for count, item in enumerate(reader.read(self.bag.topics.keys() & set(self.inputs.images))):
            if isinstance(item, Frame):
                yield item
            self.progress("reading", min(count / self.bag.message_count, 1))


def _estimate(
    keyframes: list[Keyframe], solution: Solution, settings: Settings, start: str
) -> Estimate:
    variances = np.diag(solution.covariance)
    # A slow frame shows the transform, and not the delay.
    frame = max(
        keyframes, key=lambda k: len(k.view.silhouettes.x) / (1 + 10 * np.linalg.norm(k.velocity))
    ).frame
    has_stamps = stamp_of(frame.pair.color) and stamp_of(frame.pair.depth)
    is_timed = has_stamps and variances[DELAY] < ROUGH_SECONDS**2
    return Estimate(
        frame=frame,
        depth_to_color=as_matrix(solution.unknowns) @ frame.rig.depth_to_color,
        degrees_error=math.hypot(
            math.degrees(math.sqrt(variances[: ROLL + 1].sum())), _sweep_error(keyframes)
        ),
        metres_error=math.sqrt(variances[X : Z + 1].sum()),
        stamp_offset=settings.stamp_offset + float(solution.unknowns[DELAY]) if is_timed else None,
        seconds_error=math.sqrt(variances[DELAY]),
        frames=len(keyframes),
        start=start,
        distance=1 / float(np.median(np.hstack([k.view.silhouettes.w for k in keyframes]))),
    )


def _do_halves_agree(keyframes: list[Keyframe], is_close: bool) -> bool:
    """A LiDAR's few silhouettes can fit a wrong transform well, but seldom twice the same one."""
    if not (half := len(keyframes) // 2):
        return False
    first, second = (
        solve(part, lambda _: None, is_close=is_close).unknowns[: ROLL + 1]
        for part in (keyframes[:half], keyframes[half:])
    )
    return math.degrees(np.linalg.norm(first - second)) < 2 * WORST_DEGREES


def _sweep_error(keyframes: list[Keyframe]) -> float:
    """Degrees that no number of frames averages out, since every sweep errs alike at its rings."""
    angles = [k.view.spacing / k.view.lens.fx * k.is_sweep for k in keyframes]
    return SWEEP_ERROR * math.degrees(np.median(angles))


def _checked(estimate: Estimate) -> Estimate:
    # An error of the translation matters less the farther the scene is, and shows less too.
    worst_metres = WORST_METRES * np.clip(estimate.distance / ROOM_DISTANCE, 1, 2)
    if estimate.degrees_error > WORST_DEGREES or estimate.metres_error > worst_metres:
        raise UndecidedError(
            f"the standard errors are {estimate.degrees_error:.2f} degrees and "
            f"{1000 * estimate.metres_error:.0f} mm"
        )
    is_timed = estimate.seconds_error < WORST_SECONDS
    return estimate if is_timed else replace(estimate, stamp_offset=None)
