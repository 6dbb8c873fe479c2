"""One frame's alignment, a call per step."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.belief import Belief
from edgesr_ros.core.methods.align.calibration import HORIZON, Calibration, Ruler
from edgesr_ros.core.methods.align.fit import fit
from edgesr_ros.core.methods.align.measure import Verdict, View, match, search
from edgesr_ros.core.methods.align.mismatch import is_mismatched
from edgesr_ros.core.methods.align.motion import ROLL, UNKNOWNS, moved_samples, rigid_part
from edgesr_ros.core.methods.align.outlines import find_outlines
from edgesr_ros.core.methods.align.status import Alignment
from edgesr_ros.core.methods.align.support import gain_of

POINTS = 1000  # on the outlines; more gain nothing, as neighbours err alike
SETTLED = 3  # frames that must match before the slow part counts as known
PATIENCE = 3  # frames that may be mismatched, as blurred ones are
FORGIVEN = 0.25  # of one, for each frame that shows nothing
JUMP = 3  # scatters; a larger change needs evidence against the present correction
STILL_RATE = 0.05  # the share of a change that a still camera takes on in a frame
# Seconds for which a correction outlasts its evidence, and in which it then fades.
HOLD, FADE = 2.0, 2.0
SUPPORTING_GAIN = 0.03  # keeps a correction that has been proven
DARK, LIT_SHARE = 40, 0.1  # a colour image with less above this level tells nothing

_NO_MOTION = np.zeros(UNKNOWNS)


class Exposure(NamedTuple):
    """A colour image, and what it showed when it first came."""

    thumbnail: Bytes = np.zeros(0, np.uint8)
    motion: Array | None = None
    is_stuck: bool = False  # the depth has since moved clearly off it


class AlignmentMemory(NamedTuple):
    calibration: Calibration = Calibration()
    motion: Array = _NO_MOTION  # of the last frame, whether it was applied or not
    unsupported: float = math.inf  # seconds since a frame showed the given calibration to be wrong
    mismatched: float = 0  # frames since the last match
    exposure: Exposure = Exposure()
    w: float = 1.0  # the outlines' usual inverse depth
    status: Alignment | None = None  # of the last frame


def align_samples(
    color: Bytes,
    samples: Samples,
    memory: AlignmentMemory,
    seconds: float = 0.0,
    *,
    is_still: bool = False,
    is_moving: bool = False,
) -> tuple[Samples, AlignmentMemory]:
    """Applies the small rigid motion that puts the depth's jumps on the colour's edges.

    It does so only while frames show that the given calibration is wrong, so a true rig is left
    exactly as it is. `seconds` have passed since the last frame. The camera may be known to stand
    or to move, or neither.
    """
    calibration = memory.calibration
    view = View(color, find_outlines(samples, POINTS), samples.lens, samples.spacing)
    is_shaken = calibration.is_shaken and not is_still
    vote = partial(search, view, is_settled=calibration.frames >= SETTLED, is_shaken=is_shaken)
    verdict, rough = vote(calibration.correction)
    if verdict is Verdict.SILENT and is_shaken:  # the camera may still move as it just did
        verdict, rough = vote(memory.motion)
    is_matched = verdict is Verdict.MATCHED
    ruler = Ruler(samples, float(view.outlines.w.mean()) if is_matched else memory.w, view.scatter)
    evidence = fit(match(view, rough), rough, calibration.next_frame) if is_matched else None
    own = (calibration.next_frame + evidence).mean if evidence else None
    exposure, is_stale = _compare_exposures(color, own, memory.exposure, ruler, is_moving)
    if is_stale or not (own is None or is_shaken or _is_proven(view, own, calibration, ruler)):
        evidence = None

    calibration = calibration.learnt_from(evidence, ruler) if evidence else calibration
    motion = _frame_motion(calibration, evidence, ruler, memory.motion if is_still else None)
    unsupported, mismatched = memory.unsupported, memory.mismatched
    if not is_stale:
        unsupported = _unsupported_for(view, motion, unsupported + seconds)
        is_off = not evidence and (verdict is Verdict.FAR_OFF or is_mismatched(view, motion))
        change = (1 if calibration.frames else PATIENCE) if is_off else -FORGIVEN
        mismatched = 0 if evidence else min(max(mismatched + change, 0), 2 * PATIENCE)

    strength = min(max(1 - (unsupported - HOLD) / FADE, 0), 1)
    applied, lasting = strength * motion, _lasting(calibration, ruler) * (strength > 0)
    status = Alignment(
        pixels=ruler.pixels(applied),
        degrees=math.degrees(np.linalg.norm(applied[: ROLL + 1])),
        lasting_pixels=ruler.pixels(lasting),
        lasting_degrees=math.degrees(np.linalg.norm(lasting[: ROLL + 1])),
        is_measured=evidence is not None,
        is_lost=mismatched >= PATIENCE,
        is_color_stuck=exposure.is_stuck,
    )
    memory = AlignmentMemory(
        calibration, motion, unsupported, mismatched, exposure, ruler.w, status
    )
    return moved_samples(samples, applied), memory


def _compare_exposures(
    color: Bytes, own: Array | None, last: Exposure, ruler: Ruler, is_moving: bool
) -> tuple[Exposure, bool]:
    """Also whether the image tells nothing. A repeated one counts while the depth stays on it."""
    if np.mean((thumbnail := color[::8, ::8]) > DARK) < LIT_SHARE and own is None:
        return last, True
    if not np.array_equal(thumbnail, last.thumbnail):
        return Exposure(thumbnail.copy(), own), False
    if last.is_stuck or last.motion is None:
        return last, True
    if own is None:
        return last._replace(is_stuck=is_moving), True
    moved = float(ruler.scatters(own - last.motion))
    return last._replace(is_stuck=moved > JUMP), moved > 1


def _is_proven(view: View, own: Array, calibration: Calibration, ruler: Ruler) -> bool:
    is_jump = ruler.scatters(own - calibration.correction) > JUMP
    return not is_jump or gain_of(view, calibration.correction, own).refutes_old


def _frame_motion(
    calibration: Calibration, evidence: Belief | None, ruler: Ruler, still_at: Array | None
) -> Array:
    """A camera that stands has no motion between its exposures, so only the slow part counts."""
    if still_at is None:
        return calibration.correction_for(evidence, ruler) if evidence else calibration.correction
    rate = 1 if calibration.frames <= SETTLED else STILL_RATE  # a knock starts the count again
    return still_at + rate * (calibration.correction - still_at)


def _unsupported_for(view: View, motion: Array, seconds: float) -> float:
    if not rigid_part(motion).any():
        return seconds
    gain = gain_of(view, _NO_MOTION, motion)
    is_kept = seconds < HOLD + FADE and gain.overall > SUPPORTING_GAIN
    return 0.0 if is_kept or gain.refutes_old else seconds


def _lasting(calibration: Calibration, ruler: Ruler) -> Array:
    """The slow part, unless it may be no more than the mean of a few shaken frames."""
    stands_out = ruler.scatters(calibration.correction) ** 2 > 4 * calibration.shake2
    is_known = calibration.frames >= (SETTLED if stands_out else HORIZON)
    return calibration.correction * is_known
