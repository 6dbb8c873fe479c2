"""The TF tree, from /tf and /tf_static messages."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array
from edgesr_ros.errors import InputError
from edgesr_ros.messages.header import SECOND, Message, stamp_of

HISTORY = 1000  # messages per moving frame
MAX_AGE = SECOND // 10  # how long a changing transform's last value may stand in for a newer one


def pose_matrix(pose: Sequence[float] | Array) -> Array:
    """4x4 from x y z qx qy qz qw."""
    if not (np.isfinite(pose).all() and np.linalg.norm(pose[3:]) > 0.5):
        raise InputError(f"The transform {list(pose)} has no valid rotation; correct its source.")
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
    return matrix


def pose_of(transform: Message) -> Array:
    t, q = transform.translation, transform.rotation
    return np.array([t.x, t.y, t.z, q.x, q.y, q.z, q.w])


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, deque[Message]] = defaultdict(lambda: deque(maxlen=HISTORY))

    def add(self, message: Message, *, is_static: bool) -> None:
        for link in message.transforms:
            history = self._links[link.child_frame_id.lstrip("/")]
            if is_static or (history and stamp_of(link) < stamp_of(history[-1])):
                history.clear()
            history.append(link)

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """The matrix that maps points in `source` into `target`."""
        from_source, from_target = self._ancestry(source), self._ancestry(target)
        shared = next((frame for frame in from_source if frame in from_target), None)
        if shared is None:
            raise InputError(
                f"No transform leads from {source!r} to {target!r} (TF has "
                f"{', '.join(sorted(self._links)[:12]) or 'no frames'}); publish it on /tf_static, "
                "or set extrinsic."
            )

        def into_shared(ancestry: list[str]) -> Array:
            matrix = np.eye(4)
            for frame in ancestry[: ancestry.index(shared)]:
                matrix = pose_matrix(self._pose_at(frame, stamp)) @ matrix
            return matrix

        return np.linalg.inv(into_shared(from_target)) @ into_shared(from_source)

    def _ancestry(self, frame: str) -> list[str]:
        ancestry = [frame.lstrip("/")]
        while ancestry[-1] in self._links and ancestry[-1] not in ancestry[:-1]:
            ancestry.append(self._links[ancestry[-1]][-1].header.frame_id.lstrip("/"))
        return ancestry

    def _pose_at(self, frame: str, stamp: int) -> Array:
        history = self._links[frame]
        if len(history) == 1:
            return pose_of(history[0].transform)
        index = min(max(bisect_left(history, stamp, key=stamp_of), 1), len(history) - 1)
        start, end = (stamp_of(history[i]) for i in (index - 1, index))
        before, after = (pose_of(history[i].transform) for i in (index - 1, index))
        if np.array_equal(before, after):
            return after
        if not start - MAX_AGE <= stamp <= end + MAX_AGE:
            raise InputError(
                f"The frame {frame!r} moves, and /tf has no value for it near the image's stamp; "
                "publish it more often and on the camera's clock, or set extrinsic."
            )
        after[3:] *= np.copysign(1, before[3:] @ after[3:])  # q and -q are one rotation
        return before + (after - before) * np.clip((stamp - start) / max(end - start, 1), 0, 1)
