"""The edge network's loss, on the very keys that inference uses."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.edges.features import CANDIDATES, Contested
from edgesr_ros.core.methods.edges.keys import (
    CORRECTION,
    DISTANCE,
    KEYS,
    UNSEEN,
    correction_scale,
    count_candidates,
    describe_candidate,
    view_of,
)
from edgesr_ros.core.methods.edges.sides import LEAST_GAIN, SHADOW_STEP
from edgesr_ros.core.runtime.jit import kernel
from edgesr_ros.core.runtime.lanes import LANES, store

# A larger error counts as this one, or a few far backgrounds would rule.
WORST_RELATIVE, WORST_ABSOLUTE = 0.3, 0.8
UNSEEN_WEIGHT = 0.02


class _Described(NamedTuple):
    keys: Floats  # (cells, CANDIDATES, KEYS, 16)
    w: Floats  # (cells, CANDIDATES, 16); NaN where a cell has fewer candidates
    scale: Floats  # (cells, 1): of the correction


def side_loss(outputs: Tensor, contested: Contested, truth: Floats, *, is_camera: bool) -> Tensor:
    """The summed loss. `truth` is (cells, 16) depth of about 1, and 0 where unknown.

    The right side is that of the candidate closest to the truth. The loss is the error of that
    side's blend, the expected error from other sides, and the log loss of the side and of UNSEEN.
    """
    arrays = *_describe(contested), truth, contested.described.nearest_w
    keys, w, scale, z, own = (torch.from_numpy(x).to(outputs.device) for x in arrays)
    counts, is_absent = (z > 0) & (own > 0), w.isnan()
    w, relative = w.nan_to_num(1), (w * z[:, None] - 1).abs().nan_to_num(torch.inf)
    least, closest = relative.min(1, keepdim=True)
    is_right = (w - w.gather(1, closest)).abs() * z[:, None] < contested.planes.side_width

    def error(w: Tensor, z: Tensor) -> Tensor:
        """Clean maps are judged in their own unit, and cameras relative to the distance."""
        return (w * z - 1 if is_camera else z - 1 / w.clamp(min=1e-3)).abs()

    logits = (keys * outputs[:, None, :KEYS]).sum(2)
    # Tiny shares would be denormal, which slows a CPU tenfold.
    peak = logits.detach().masked_fill(is_absent, -1e4).amax(1, keepdim=True)
    logits = (logits - peak).masked_fill(is_absent, -1e4)
    weights = (logits + (logits.clamp(min=-30) - logits).detach()).exp() * ~is_absent
    shares = weights / weights.sum(1, keepdim=True).clamp(min=1)
    costs = error(w, z[:, None]).clamp(max=WORST_RELATIVE if is_camera else WORST_ABSOLUTE)
    costs = costs * ~(is_right | is_absent)
    right = (shares * is_right).sum(1) + 1e-20
    blend = (shares * is_right * w).sum(1) / right
    loss = 0.5 * (shares * costs).sum(1) - (0.005 + 0.2 * costs.amax(1)) * right.log()
    if is_camera:
        # In a shadow the nearest sample is the occluder, and none close by shows the truth.
        is_seen = ((relative < 0.04) & (keys[:, :, DISTANCE] < 1.2)).any(1)
        is_unseen = ((own * z - 1 > SHADOW_STEP) & ~is_seen) | (least[:, 0] > 2 * SHADOW_STEP)
        loss = loss + UNSEEN_WEIGHT * binary_cross_entropy_with_logits(
            outputs[:, UNSEEN], is_unseen.float(), reduction="none"
        )
    else:
        blend = blend * (1 + outputs[:, CORRECTION] * scale).clamp(min=LEAST_GAIN)
    return (loss + error(blend, z).clamp(max=1))[counts].sum()


@kernel
def _describe(contested: Contested) -> _Described:
    count = len(contested.cells.places)
    keys = np.zeros((count, CANDIDATES, KEYS, LANES), np.float32)
    w = np.full((count, CANDIDATES, LANES), np.nan, np.float32)
    scale = np.zeros((count, 1), np.float32)
    for n in range(count):
        for k in range(count_candidates(contested, n)):
            sample = contested.described.candidates[n, k]
            own_keys, value = describe_candidate(contested, view_of(contested, n), sample)
            for key in range(KEYS):
                store(keys, (n, k, key, 0), own_keys[key])
            store(w, (n, k, 0), value)
            scale[n] = correction_scale(contested, n)
    return _Described(keys, w, scale)
