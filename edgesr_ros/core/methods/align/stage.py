"""One frame's alignment: measure its misalignment, filter that, and apply what is proven."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.core.geometry.rigid import ROLL, Gaussian
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.bias import HORIZON, BiasFilter, ImageScale
from edgesr_ros.core.methods.align.fit import fit
from edgesr_ros.core.methods.align.measure import Outcome, View, match, search
from edgesr_ros.core.methods.align.mismatch import is_mismatched
from edgesr_ros.core.methods.align.motion import UNKNOWNS, moved_samples, rigid_part
from edgesr_ros.core.methods.align.silhouettes import Silhouettes, find_silhouettes
from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.core.methods.align.support import gain_of
from edgesr_ros.core.methods.history.stage import History

POINTS = 1000  # on the silhouettes; more gain nothing, as neighbours err alike
SETTLED = 3  # frames that must match before the bias counts as known
PATIENCE = 3  # frames that may be mismatched, as blurred ones are, before the alarm
FORGIVEN = 0.25  # what that count falls by, for each frame that shows nothing
JUMP = 3  # sigmas; a larger change needs proof against the present correction
STILL_RATE = 0.05  # the share of a change that a still camera takes on in a frame
HOLD, FADE = 2.0, 2.0  # seconds for which a correction outlasts its proof, and in which it fades
SUPPORTING_GAIN = 0.03  # keeps a correction that has been proven
# After so many looks in a row that change the correction by less than so many sigmas, the next
# comes so many seconds later.
STEADY_LOOKS, STEADY, LOOK_PERIOD = 5, 0.5, 0.125
LIDAR_REACH = math.radians(1.2)  # farther off, a street's kerbs and rails match each other
DARK, LIT_SHARE = 40, 0.1  # a colour image with less above this level tells nothing

_NO_MOTION = np.zeros(UNKNOWNS)


class LastImage(NamedTuple):
    """A colour image, and what it showed when it first came."""

    thumbnail: Bytes = np.zeros(0, np.uint8)
    motion: Array | None = None
    is_stuck: bool = False  # the depth has since moved clearly off it


class AlignmentMemory(NamedTuple):
    bias: BiasFilter = BiasFilter()
    motion: Array = _NO_MOTION  # of the last frame, whether it was applied or not
    unsupported: float = math.inf  # seconds since a frame showed the given calibration to be wrong
    mismatched: float = 0  # frames since the last match
    last_image: LastImage = LastImage()
    w: float = 1.0  # the silhouettes' usual inverse depth
    status: Alignment | None = None  # of the last frame
    stamp: float | None = None
    applied: Array = _NO_MOTION  # to the last frame
    steady_looks: int = 0  # in a row, that found the calibration as it was
    was_moving: bool = False  # at the last of them

    def guide(self, color: Bytes) -> Bytes:
        """Black in place of a stuck image. The networks were trained on dark frames too."""
        return np.zeros_like(color) if self.status and self.status.is_color_stuck else color


def align_samples(
    color: Bytes,
    samples: Samples,
    memory: AlignmentMemory,
    stamp: float | None = None,
    history: History | None = None,
    found: Silhouettes | None = None,
) -> tuple[Samples, AlignmentMemory]:
    """Applies the small rigid motion that puts the depth's jumps on the colour's edges.

    It does so only while frames show that the given calibration is wrong, so a true rig is left
    exactly as it is. `history` tells whether the camera stands or moves. `found` are a LiDAR's
    silhouettes, of which not all count.
    """
    if stamp is not None and history and _may_rest(color, memory, stamp, history):
        return moved_samples(samples, memory.applied), memory
    is_still, is_moving = (history.is_still, history.motion.speed > 0) if history else (False,) * 2
    view = View(color, found or find_silhouettes(samples, POINTS), samples.lens, samples.spacing)
    bias, may_jump = memory.bias, memory.bias.has_jitter and not is_still
    outcome, likelihood = _measure(view, memory, may_jump)
    w = float(view.silhouettes.w.mean()) if likelihood else memory.w
    scale = ImageScale(samples, w, view.sigma)

    own = (bias.next_frame + likelihood).mean if likelihood else None
    if found and own is not None and np.linalg.norm(own[: ROLL + 1]) > LIDAR_REACH:
        likelihood = own = None
    last_image, is_stale = _check_frozen_color(color, own, memory.last_image, scale, is_moving)
    if is_stale or not (own is None or may_jump or _is_proven(view, own, bias, scale)):
        likelihood = None
    bias = bias.updated(likelihood, scale) if likelihood else bias
    motion = _frame_motion(bias, likelihood, scale, memory.motion if is_still else None)

    unsupported, mismatched = memory.unsupported, memory.mismatched
    if not is_stale:
        seconds = 0 if stamp is None or memory.stamp is None else stamp - memory.stamp
        unsupported = _unsupported_for(view, motion, unsupported + seconds)
        # A true LiDAR rig outdoors looks mismatched too often for that test.
        is_off = not likelihood and (
            outcome is Outcome.FAR_OFF or (not found and is_mismatched(view, motion))
        )
        change = (1 if bias.frames else PATIENCE) if is_off else -FORGIVEN
        mismatched = 0 if likelihood else min(max(mismatched + change, 0), 2 * PATIENCE)

    strength = min(max(1 - (unsupported - HOLD) / FADE, 0), 1)
    applied, lasting = strength * motion, _lasting(bias, scale) * (strength > 0)
    status = Alignment(
        pixels=scale.pixels(applied),
        degrees=math.degrees(np.linalg.norm(applied[: ROLL + 1])),
        lasting_pixels=scale.pixels(lasting),
        lasting_degrees=math.degrees(np.linalg.norm(lasting[: ROLL + 1])),
        is_measured=likelihood is not None,
        is_lost=mismatched >= PATIENCE,
        is_color_stuck=last_image.is_stuck,
    )
    stamp = memory.stamp if stamp is None else stamp
    is_troubled = mismatched or bias.outliers or bias.has_jitter or last_image.is_stuck
    is_kept = (
        max(scale.sigmas(x) for x in (applied - memory.applied, motion - bias.correction)) < STEADY
    )
    steady_looks = memory.steady_looks + 1 if is_kept and not is_troubled else 0
    steady_looks = min(steady_looks, 1) if is_moving and not memory.was_moving else steady_looks
    memory = AlignmentMemory(
        bias,
        motion,
        unsupported,
        mismatched,
        last_image,
        w,
        status,
        stamp,
        applied,
        steady_looks,
        is_moving,
    )
    return moved_samples(samples, applied), memory


def _may_rest(color: Bytes, memory: AlignmentMemory, stamp: float, history: History) -> bool:
    """A steady calibration needs only an occasional look, unless the camera has begun to move."""
    if memory.steady_looks < STEADY_LOOKS or stamp - (memory.stamp or 0) >= LOOK_PERIOD:
        return False
    if not history.motion.speed:
        return True
    return memory.was_moving and not np.array_equal(_thumbnail(color), memory.last_image.thumbnail)


def _measure(
    view: View, memory: AlignmentMemory, may_jump: bool
) -> tuple[Outcome, Gaussian | None]:
    vote = partial(search, view, is_settled=memory.bias.frames >= SETTLED, may_jump=may_jump)
    outcome, rough = vote(memory.bias.correction)
    if outcome is Outcome.UNDECIDED and may_jump:  # the camera may still move as it just did
        outcome, rough = vote(memory.motion)
    if outcome is not Outcome.MATCHED:
        return outcome, None
    return outcome, fit(match(view, rough), rough, memory.bias.next_frame)


def _check_frozen_color(
    color: Bytes, own: Array | None, last: LastImage, scale: ImageScale, is_moving: bool
) -> tuple[LastImage, bool]:
    """Also whether the image tells nothing. A repeated one counts while the depth stays on it."""
    thumbnail = _thumbnail(color)
    if own is None and np.count_nonzero(thumbnail > DARK) < LIT_SHARE * thumbnail.size:
        return last, True
    if not np.array_equal(thumbnail, last.thumbnail):
        return LastImage(thumbnail, own), False
    if last.is_stuck or last.motion is None:
        return last, True
    if own is None:
        return last._replace(is_stuck=is_moving), True
    moved = float(scale.sigmas(own - last.motion))
    return last._replace(is_stuck=moved > JUMP), moved > 1


def _thumbnail(color: Bytes) -> Bytes:
    size = -(-color.shape[1] // 8), -(-len(color) // 8)
    return cv2.resize(color, size, interpolation=cv2.INTER_NEAREST)


def _is_proven(view: View, own: Array, bias: BiasFilter, scale: ImageScale) -> bool:
    is_jump = scale.sigmas(own - bias.correction) > JUMP
    return not is_jump or gain_of(view, bias.correction, own).refutes_old


def _frame_motion(
    bias: BiasFilter, likelihood: Gaussian | None, scale: ImageScale, still_at: Array | None
) -> Array:
    """A camera that stands has no motion between its exposures, so only the bias counts."""
    if still_at is None:
        return bias.correction_for(likelihood, scale) if likelihood else bias.correction
    rate = 1 if bias.frames <= SETTLED else STILL_RATE  # a knock starts the count again
    return still_at + rate * (bias.correction - still_at)


def _unsupported_for(view: View, motion: Array, seconds: float) -> float:
    if not rigid_part(motion).any():
        return seconds
    gain = gain_of(view, _NO_MOTION, motion)
    is_kept = seconds < HOLD + FADE and gain.overall > SUPPORTING_GAIN
    return 0.0 if is_kept or gain.refutes_old else seconds


def _lasting(bias: BiasFilter, scale: ImageScale) -> Array:
    """The bias, unless it may be no more than the mean of a few frames with jitter."""
    stands_out = scale.sigmas(bias.correction) ** 2 > 4 * bias.jitter2
    is_known = bias.frames >= (SETTLED if stands_out else HORIZON)
    return bias.correction * is_known
