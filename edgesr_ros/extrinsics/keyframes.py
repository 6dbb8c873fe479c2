"""Keeps an even sample of a recording's frames, however long it is."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.methods.align.measure import LEAST_POINTS, View
from edgesr_ros.core.methods.align.silhouettes import find_silhouettes
from edgesr_ros.core.methods.lidar.method import LidarMethod
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.registration import Registered, register
from edgesr_ros.extrinsics.velocity import Moment, scene_velocity
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.header import SECOND
from edgesr_ros.settings import Settings

MOST_KEYFRAMES = 48
POINTS = 1500  # per frame
WIDEST = 1280  # pixels; more would only take memory
SAME_VIEW = 0.95  # the correlation of two thumbnails of one view


class Keyframe(NamedTuple):
    view: View
    velocity: Array  # the scene's motion per second, or zeros
    skew: float  # seconds from the colour's stamp to the depth's
    frame: Frame
    novelty: float = 1.0  # its share of its view: a camera that stands still repeats its errors
    is_sweep: bool = False  # of scattered points


def choose_keyframes(frames: Iterable[Frame], settings: Settings) -> list[Keyframe]:
    """Only frames with silhouettes count, and those of one calibration: the last."""
    kept: dict[int, Keyframe] = {}
    window, stride = deque[Frame | None]([None], maxlen=3), 1
    for index, coming in enumerate(_then_none(frames), -1):
        window.append(coming)
        if (
            index >= 0
            and index % stride == 0
            and (keyframe := _keyframe(*window, settings=settings))
        ):
            cameras = _cameras(keyframe.frame)
            kept = {n: k for n, k in kept.items() if _cameras(k.frame) == cameras} | {
                index: keyframe
            }
        if len(kept) > MOST_KEYFRAMES:
            stride *= 2
            kept = {n: keyframe for n, keyframe in kept.items() if n % stride == 0} or kept
    return _with_novelty(list(kept.values())) if kept else []


def _with_novelty(keyframes: list[Keyframe]) -> list[Keyframe]:
    thumbnails = np.array(
        [
            cv2.resize(k.view.color, (24, 18), interpolation=cv2.INTER_AREA).ravel()
            for k in keyframes
        ],
        float,
    )
    thumbnails -= thumbnails.mean(axis=1, keepdims=True)
    thumbnails /= np.linalg.norm(thumbnails, axis=1, keepdims=True) + 1e-9
    alike = np.maximum((thumbnails @ thumbnails.T > SAME_VIEW).sum(axis=1), 1)
    return [k._replace(novelty=1 / count) for k, count in zip(keyframes, alike, strict=True)]


def _then_none(frames: Iterable[Frame]) -> Iterable[Frame | None]:
    yield from frames
    yield None


def _cameras(frame: Frame) -> tuple[object, ...]:
    return *frame.rig.cameras, frame.rig.depth_to_color.round(5).tolist()


@cache
def _lidar_method() -> LidarMethod:
    return LidarMethod(Settings(), Loader())


def _keyframe(*window: Frame | None, settings: Settings) -> Keyframe | None:
    before, frame, after = window
    assert frame is not None
    settings = replace(settings, output_scale=min(WIDEST / frame.rig.color.width, 1))

    def registered(each: Frame) -> Registered:
        found = register(each.color, each.depth, each.rig, settings)
        is_grey = found.color.ndim == 2
        return (
            found._replace(color=cv2.cvtColor(found.color, cv2.COLOR_GRAY2RGB))
            if is_grey
            else found
        )

    def moment(each: Frame) -> Moment:
        grey = cv2.cvtColor(registered(each).color, cv2.COLOR_RGB2GRAY)
        return Moment(grey, (each.pair.stamp - frame.pair.stamp) / SECOND)

    found = registered(frame)
    color, samples, sweep = found.color, found.samples, found.sweep
    if sweep is None:
        silhouettes = find_silhouettes(samples, POINTS)
    else:
        samples, silhouettes = _lidar_method().unguided(samples, POINTS)
    view = View(color, silhouettes, samples.lens, samples.spacing)
    if len(view.silhouettes.x) < LEAST_POINTS:
        return None
    velocity = np.zeros(6)
    if before and after and _cameras(before) == _cameras(frame) == _cameras(after):
        velocity = scene_velocity(moment(before), moment(frame), moment(after), samples)
    skew = 0 if frame.is_deskewed else frame.pair.skew / SECOND
    return Keyframe(view, velocity, skew, frame, is_sweep=sweep is not None)
