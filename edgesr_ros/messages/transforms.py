"""The TF tree, from /tf and /tf_static messages."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.errors import InputError
from edgesr_ros.messages.header import SECOND, Message, stamp_of
from edgesr_ros.messages.pairing import RESET

HISTORY = 1000  # messages per moving frame
MAX_AGE = SECOND // 10  # how long a changing transform's last value may stand in for a newer one


def pose_matrix(pose: Sequence[float] | Array) -> Array:
    """4x4 from x y z qx qy qz qw."""
    if not (np.isfinite(pose).all() and np.linalg.norm(pose[3:]) > 0.5):
        raise InputError(f"The transform {list(pose)} has no valid rotation; correct its source.")
    matrix = np.eye(4)
    # By hand, since loading SciPy for it would add a fifth to the time that a start takes.
    x, y, z, w = np.divide(pose[3:], np.linalg.norm(pose[3:]))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix[:3, :3], matrix[:3, 3] = np.eye(3) + 2 * w * cross + 2 * cross @ cross, pose[:3]
    return matrix


def pose_of(transform: Message) -> Array:
    t, q = transform.translation, transform.rotation
    return np.array([t.x, t.y, t.z, q.x, q.y, q.z, q.w])


class _Link:
    """One frame's transforms into its parent, in the order of their stamps."""

    def __init__(self) -> None:
        self.history: list[Message] = []
        self._before_reset: list[Message] = []  # for images still stamped before a clock reset

    def add(self, transform: Message, *, is_static: bool) -> None:
        history, stamp = self.history, stamp_of(transform)
        if is_static or stamp == 0:
            self.history, self._before_reset = [transform, transform], []  # two equal poses: static
        elif history and stamp < stamp_of(history[-1]) - RESET:
            self.history, self._before_reset = [transform], history
        else:
            start, end = (
                find(history, stamp, key=stamp_of) for find in (bisect_left, bisect_right)
            )
            history[start:end] = [transform]
            del history[:-HISTORY]

    @property
    def is_moving(self) -> bool:
        return self.history[0] is not self.history[-1]

    def pose_at(self, stamp: int) -> Array | None:
        """None if the frame moves and has no pose near the stamp. Call it for images in order."""
        old, newest = self._before_reset, stamp_of(self.history[-1])
        if old and stamp > newest + MAX_AGE and abs(stamp - stamp_of(old[-1])) < RESET:
            return _interpolated(old, stamp)
        self._before_reset = []
        return _interpolated(self.history, stamp)


def _interpolated(history: list[Message], stamp: int) -> Array | None:
    if len(history) == 1:
        return pose_of(history[0].transform)
    index = min(max(bisect_left(history, stamp, key=stamp_of), 1), len(history) - 1)
    if stamp < stamp_of(history[0]) - RESET:  # on another clock, so the newest is all that counts
        index = len(history) - 1
    start, end = (stamp_of(history[i]) for i in (index - 1, index))
    before, after = (pose_of(history[i].transform) for i in (index - 1, index))
    was_at_rest = index > 1 and np.array_equal(before, pose_of(history[index - 2].transform))
    # A static frame that is recalibrated jumps to its new pose, so do not interpolate.
    if np.array_equal(before, after) or (was_at_rest and start <= stamp < end):
        return before
    if not start - MAX_AGE <= stamp <= end + MAX_AGE:
        return None
    after[3:] *= np.copysign(1, before[3:] @ after[3:])  # q and -q are one rotation
    return before + (after - before) * np.clip((stamp - start) / max(end - start, 1), 0, 1)


def _child(transform: Message) -> str:
    return transform.child_frame_id.lstrip("/")


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = defaultdict(_Link)

    def add(self, message: Message, *, is_static: bool) -> None:
        for transform in message.transforms:
            self._links[_child(transform)].add(transform, is_static=is_static)

    def add_new_frames(self, message: Message) -> None:
        """Adds only unknown frames: a first transform also applies to earlier images."""
        for transform in message.transforms:
            if _child(transform) not in self._links:
                self._links[_child(transform)].add(transform, is_static=False)

    def is_continued_by(self, message: Message) -> bool:
        """Whether adding it to /tf would leave the values of earlier times in place."""
        return all(
            stamp_of(transform) > max(stamp_of(link.history[-1]) - RESET, 0)
            for transform in message.transforms
            if (link := self._links.get(_child(transform)))
        )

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

    def knows(self, frame: str) -> bool:
        return frame.lstrip("/") in self._links or any(
            self._ancestry(child)[-1] == frame.lstrip("/") for child in self._links
        )

    def fixed_frame(self, frame: str) -> str:
        """The one in which `frame` moves smoothly: odom, since map jumps. Empty if it stands."""
        ancestry = self._ancestry(frame)
        end = max(
            (n for n, name in enumerate(ancestry) if "odom" in name), default=len(ancestry) - 1
        )
        is_moving = any(self._links[name].is_moving for name in ancestry[:end])
        return ancestry[end] if is_moving else ""

    def rigidly_attached(self, frame: str, stamp: int) -> Iterator[tuple[str, Array]]:
        """It and the frames that static links lead to, each with the matrix into it."""
        yield frame, np.eye(4)
        for other in [*self._links, self._ancestry(frame)[-1]]:
            between = set(self._ancestry(frame)) ^ set(self._ancestry(other))
            if between and not any(
                n not in self._links or self._links[n].is_moving for n in between
            ):
                yield other, self.lookup(other, frame, stamp)

    def _ancestry(self, frame: str) -> list[str]:
        ancestry = [frame.lstrip("/")]
        while ancestry[-1] in self._links and ancestry[-1] not in ancestry[:-1]:
            ancestry.append(self._links[ancestry[-1]].history[-1].header.frame_id.lstrip("/"))
        return ancestry

    def _pose_at(self, frame: str, stamp: int) -> Array:
        if (pose := self._links[frame].pose_at(stamp)) is None:
            raise InputError(
                f"The frame {frame!r} moves, and /tf has no value for it near the image's stamp; "
                "publish it more often and on the camera's clock, or set extrinsic."
            )
        return pose
