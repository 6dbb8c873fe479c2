"""A bag to a bag: the same steps as the node, on every frame."""

import re
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import OUTPUT_PREFIX, Inputs
from edgesr_ros.bags.prefetch import prefetched
from edgesr_ros.bags.reader import Bag, Record, Topic
from edgesr_ros.bags.writer import BagWriter
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError, kind_of
from edgesr_ros.files.output import keep_unfinished, staged
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.encoding import CAMERA_INFO, IMAGE, OUTPUTS, TF, Encoder, has_output
from edgesr_ros.messages.losses import LossCounter, Losses
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler


@dataclass(frozen=True)
class Upsampled:
    frame: Frame
    result: Result
    seconds: float


@dataclass
class Replay:
    bag: Bag
    inputs: Inputs
    settings: Settings
    with_points: bool = False
    chosen: Collection[str] = ()  # the settings that the user gave
    stop: Event = field(default_factory=Event)  # set it to end after the current frame
    with_obstacles: bool = False
    compress: bool = False
    output_only: bool = False  # of the input's topics, only TF is carried over

    def __post_init__(self) -> None:
        self.reader = FrameReader(self.bag, self.inputs, self.settings, self.chosen)
        self.upsampler = Upsampler(**self.reader.settings.part(AlgorithmSettings))
        self.written = 0
        self._losses, self._counter = Losses(), LossCounter()
        self._cautions: dict[str, str] = {}  # keyed without their numbers, which vary by frame
        self._outputs = [name for name, kind in OUTPUTS.items() if kind in (CAMERA_INFO, IMAGE)]
        self._outputs += ["points"] * self.with_points
        self._outputs += ["obstacles", "clearing"] * self.with_obstacles
        earlier = self.bag.topics.keys() & {OUTPUT_PREFIX + name for name in OUTPUTS}
        illegal = (name for name in self.bag.topics if not re.fullmatch(r"(/[A-Za-z_]\w*)+", name))
        self._refused = dict.fromkeys(earlier, "the new output replaces it")
        self._refused |= dict.fromkeys(illegal, "ROS 2 does not allow such names")
        self._carried = self.bag.topics.keys() - self._refused.keys()
        if self.output_only:
            self._refused = {}
            self._carried = {name for name in self._carried if self.bag.topics[name].type == TF}

    @property
    def left_out(self) -> dict[str, str]:
        """The topics that could not be carried over, and why."""
        return self._refused | self.bag.unreadable

    def warnings(self) -> list[str]:
        """Warnings about the frames that were written, without duplicates."""
        if not self.written:
            return []
        pairing = self.reader.pairing
        texts = *self._cautions.values(), *self.upsampler.cautions, *pairing.warnings()
        return [*filter(None, dict.fromkeys(texts)), *self._losses.warnings()]

    def run(self, out: Path, watch: Callable[[Record | Upsampled], None]) -> None:
        """If it cannot finish, the frames so far go to a bag beside `out` that the error names."""
        topics = [Topic(OUTPUT_PREFIX + name, OUTPUTS[name]) for name in self._outputs]
        topics += [self.bag.topics[name] for name in sorted(self._carried)]
        with staged(out) as draft:
            writer = BagWriter(draft, self.bag, topics, compress=self.compress)
            try:
                self._write_all(writer, watch)
            except (OSError, sqlite3.Error):
                raise
            except Exception as error:
                writer.close()
                if not self.written:
                    raise
                cause = str(error) if isinstance(error, InputError) else f"Failed with {error!r}."
                raise keep_unfinished(draft, out, self.written, cause) from error
            writer.close()

    def _write_all(self, writer: BagWriter, watch: Callable[[Record | Upsampled], None]) -> None:
        types = self.bag.types
        encoder = Encoder(types.types.__getitem__, lambda values: values)
        with (
            closing(prefetched(self.reader.read(self._carried, as_node=True), 16)) as items,
            closing(prefetched(self._upsampled(items), 8)) as results,
        ):
            for item in results:
                if self.stop.is_set():
                    raise InputError("Interrupted.")
                if isinstance(item, Upsampled):
                    for name in filter(partial(has_output, item.frame), self._outputs):
                        encoding = self.settings.output_encoding
                        message = encoder.output(name, item.frame, item.result, encoding)
                        data = types.serialize_cdr(message, OUTPUTS[name])
                        writer.write(Record(OUTPUT_PREFIX + name, item.frame.pair.received, data))
                    writer.commit()
                    self._count(item)
                elif item.data:
                    writer.write(item)
                watch(item)

    def _count(self, item: Upsampled) -> None:
        self.written += 1
        self._losses += self._counter.count(item.frame, item.result, self.settings.output_encoding)
        for caution in (*item.frame.cautions, item.frame.color_fault):
            self._cautions.setdefault(kind_of(caution), caution)

    def _upsampled(self, items: Iterator[Frame | Record]) -> Iterator[Upsampled | Record]:
        if self.stop.is_set():  # before the kernels, which may take a minute to compile
            raise InputError("Interrupted.")
        self.upsampler.warm_up()
        for item in items:
            if isinstance(item, Frame):
                start = time.perf_counter()
                result = self.upsampler(*item.arguments)
                yield Upsampled(item, result, time.perf_counter() - start)
            else:
                yield item
