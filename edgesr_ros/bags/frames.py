"""Turns a bag into a stream of frames."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import chain, islice, pairwise

from edgesr_ros.bags import realsense
from edgesr_ros.bags.inputs import Inputs
from edgesr_ros.bags.reader import Bag, Record, UnreadableBagError
from edgesr_ros.bags.timeline import Timeline
from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.inputs import checked_depth
from edgesr_ros.errors import InputError
from edgesr_ros.messages.calibration import CalibrationStore, Frame, decode_frame
from edgesr_ros.messages.encoding import TF
from edgesr_ros.messages.header import Message, stamp_of
from edgesr_ros.messages.images import decode_depth
from edgesr_ros.messages.own_view import EmptyCloudError
from edgesr_ros.messages.pairing import ImagePair, Pairing
from edgesr_ros.messages.rate_limit import RateLimiter
from edgesr_ros.messages.topics import COLOR
from edgesr_ros.settings import Settings

QUEUE_SIZE = 64  # images that one stream may be recorded ahead of the other
LOOK_AHEAD = 3  # pairs held back, since their info, TF or ground truth may be recorded after them
MAX_INITIAL_FAULTS = 10  # unusable colour images at the start, after which the bag is refused
TF_PREVIEW = 100  # messages of each TF topic, searched for the frames' first transforms


def with_recorded_unit(
    bag: Bag, inputs: Inputs, settings: Settings, chosen: Collection[str]
) -> Settings:
    """`chosen` names the settings that the user gave, which override the recording's own."""
    unit = realsense.depth_unit(bag, inputs.images[1])
    is_default = "depth_unit" not in chosen and settings.depth_unit == Settings.depth_unit
    return replace(settings, depth_unit=unit) if unit and is_default else settings


class FrameReader:
    def __init__(
        self, bag: Bag, inputs: Inputs, settings: Settings, chosen: Collection[str] = ()
    ) -> None:
        self.pairing = Pairing(settings, QUEUE_SIZE)
        self.settings = with_recorded_unit(bag, inputs, settings, chosen)
        self._bag, self._inputs, self._has_frames = bag, inputs, False
        self._tf_topics = [name for name, topic in bag.topics.items() if topic.type == TF]
        self._truths: deque[Message] = deque(maxlen=2 * LOOK_AHEAD + 10)
        self._calibration = CalibrationStore(inputs.images, inputs.infos)
        self._calibration.configure(settings)
        self._calibration.float_unit = settings.float_unit
        self._calibration.recorded_extrinsic = realsense.extrinsic(bag, *inputs.images)
        self._timeline = Timeline(self._calibration)
        self._preview()
        if not inputs.images[COLOR]:
            self.pairing.expect_no_color()

    def read(
        self, also: Collection[str] = (), *, as_node: bool = False
    ) -> Iterator[Frame | Record]:
        """A frame for every pair, among the records of the topics `also`.

        `as_node` adds the frames without colour, and applies `max_rate`.
        """
        if not (as_node or self._inputs.images[COLOR]):
            raise InputError("This needs a colour camera, and the bag has none; record its images.")
        self._check_pairing()
        items, held = self._read(also, as_node), list[Frame]()
        # Colour that is unusable from the start means a wrong topic or calibration, so refuse it.
        for item in items:
            if isinstance(item, Record) or not (held or item.color_fault or item.pair.has_color):
                yield item
            elif item.color_fault:
                held.append(item)
                if len(held) == MAX_INITIAL_FAULTS:
                    break
            else:
                yield from chain(held, [item], items)
                return
        if held:
            raise InputError(held[0].color_fault)

    def _read(self, also: Collection[str], as_node: bool) -> Iterator[Frame | Record]:
        inputs, held, limiter = (
            self._inputs,
            deque[ImagePair](),
            RateLimiter(self.settings.max_rate),
        )

        def is_wanted(pair: ImagePair) -> bool:
            return limiter.accepts(pair.stamp) if as_node else pair.has_color

        used = {*inputs.images, *inputs.infos, *self._tf_topics, inputs.truth or ""}
        try:
            for record in self._bag.records({*used, *also}):
                if record.topic in also:
                    yield record
                if record.topic in used:
                    held += filter(is_wanted, self._take(record))
                while len(held) > LOOK_AHEAD:
                    yield from self._frames([held.popleft()])
        except UnreadableBagError:
            yield from self._frames(held)
            raise
        yield from self._frames([*held, *filter(is_wanted, self.pairing.flush())])
        if self._bag.is_cut_short:
            raise InputError(f"The bag {self._bag.path} is cut short; copy or record it again.")
        if not (self.pairing.count or (as_node and self.pairing.depth_only)):
            raise InputError(self.pairing.explain_mismatch())
        if not self._has_frames:
            raise InputError(
                "Every cloud is empty; check that the sensor is uncovered and in range."
            )

    def frames(self) -> Iterator[Frame]:
        return (item for item in self.read() if isinstance(item, Frame) and item.pair.has_color)

    def _check_pairing(self) -> None:
        """Refuses streams that never pair, which would otherwise be replayed as depth only."""
        if self.pairing.first_color is None:  # no colour image, so depth only is what is wanted
            return
        trial, images = deepcopy(self.pairing), self._inputs.images
        with suppress(UnreadableBagError):  # the frames before the damage are still wanted
            for record in self._bag.records(images):
                trial.add(images.index(record.topic), self._bag.decode(record), record.time)
                if trial.count:
                    return
            if not (trial.flush() or self._bag.is_cut_short):
                raise InputError(trial.explain_mismatch())

    def _preview(self) -> None:
        """Reads ahead for the frame rates and the calibration, which the first frames need."""
        for stream, topic in zip(self.pairing.streams, self._inputs.images, strict=True):
            records = islice(self._bag.records([topic]), 5)
            times = [stamp_of(self._bag.decode(record)) or record.time for record in records]
            stream.periods.extend(b - a for a, b in pairwise(times) if b > a)
        if color := self._bag.first(self._inputs.images[COLOR]):
            self.pairing.first_color = stamp_of(color)
        for history, topic in zip(self._calibration.infos, self._inputs.infos, strict=True):
            if first := self._bag.first(topic):
                history.add(realsense.as_info(first))
        early = (r for t in self._tf_topics for r in islice(self._bag.records([t]), TF_PREVIEW))
        for record in sorted(early, key=lambda record: record.time):
            self._calibration.transforms.add_new_frames(self._bag.decode(record))

    def _take(self, record: Record) -> list[ImagePair]:
        message = self._bag.decode(record)
        for stream, topic in enumerate(self._inputs.infos):
            if record.topic == topic:
                self._timeline.add_info(stream, record.time, realsense.as_info(message))
        if record.topic in self._tf_topics:
            is_static = record.topic.endswith("tf_static")
            self._timeline.add_transforms(record.time, message, is_static=is_static)
        if record.topic == self._inputs.truth:
            self._truths.append(message)
        if record.topic in self._inputs.images:
            return self.pairing.add(self._inputs.images.index(record.topic), message, record.time)
        return []

    def _frames(self, pairs: Iterable[ImagePair]) -> Iterator[Frame]:
        for pair in pairs:
            self._timeline.advance_to(pair, [stream.period for stream in self.pairing.streams])
            with suppress(EmptyCloudError):  # before the first one that tells the sensor's view
                frame = decode_frame(pair, self._calibration.locate)
                self._has_frames = True
                yield replace(frame, truth=self._truth_at(pair.stamp))

    def _truth_at(self, stamp: int) -> Floats | None:
        nearest = min(self._truths, key=lambda truth: abs(stamp_of(truth) - stamp), default=None)
        if nearest is None or abs(stamp_of(nearest) - stamp) > self.pairing.limit:
            return None
        return checked_depth(decode_depth(nearest), integer_unit=0.001)
