"""Pairs two streams of images, through unequal rates, missing stamps and clock resets."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from edgesr_ros.messages.header import SECOND, Message, placeholder_image, stamp_of
from edgesr_ros.messages.matching import Arrival, Match, NearestMatcher
from edgesr_ros.messages.topics import COLOR, DEPTH, STREAM_NAMES
from edgesr_ros.settings import Settings

DEFAULT_SKEW = SECOND // 20
RESET = SECOND // 4  # a stamp that goes back by more is a clock reset; by less, a stale image
COLOR_SILENCE = SECOND // 2  # without a pair, after which depth is output without colour
SLOW_PERIODS = 1.5  # a slow colour stream gets this many of its periods instead, if longer
SLOWEST_COLOR = SECOND  # the cap on the period in that rule


@dataclass(frozen=True)
class ImagePair:
    color: Message
    depth: Message
    stamp: int  # of the output
    skew: int  # the depth's time minus the colour's
    received: int
    skipped: tuple[int, int] = (0, 0)  # colour and depth images left unpaired since the last pair
    receipts: tuple[int, int] = (0, 0)  # when each was received
    has_color: bool = True  # if False, `color` is a `placeholder_image`

    def without_color(self) -> "ImagePair":
        return replace(self, color=placeholder_image(self.stamp, self.color), has_color=False)


class Stream:
    def __init__(self, queue_size: int) -> None:
        self.count = 0
        self.stale = 0  # images in a row whose stamp did not advance
        self.all_stale = 0
        self.last: Arrival | None = None
        self.unpaired: deque[Arrival] = deque(maxlen=queue_size)
        self.periods: deque[int] = deque(maxlen=15)

    @property
    def period(self) -> int:
        return int(median(self.periods or [DEFAULT_SKEW]))


class Pairing:
    def __init__(self, settings: Settings, queue_size: int) -> None:
        self.streams = Stream(queue_size), Stream(queue_size)
        self.count = 0
        self.depth_only = 0  # depth images output without colour; not included in `count`
        self.first_color: int | None = None  # the first colour stamp, if read ahead from a bag
        self._silence = 0  # time since the last pair, on the depth's clock
        self._is_depth_only = False
        self._last_depth_only = 0  # sequence number of the last depth image output without colour
        self._waiting_depth: deque[Arrival] = deque(maxlen=queue_size)  # since the last pair
        self._max_skew = round(settings.max_skew * SECOND)
        self._offsets = 0, round(settings.stamp_offset * SECOND)
        self._queue_size, self._matcher = queue_size, NearestMatcher(queue_size)
        self._by_receipt = False
        self._last_stamp = -1
        self._last_match: Match | None = None
        self._usual_lag: int | None = None  # between the receipts of the last pair
        self._lags: deque[int] = deque(maxlen=15)
        self._before_reset: Arrival | None = None  # the other stream's last, on the old clock

    def add(self, index: int, message: Message, received: int) -> list[ImagePair]:
        stream, arrival = self.streams[index], Arrival(message, stamp_of(message), received)
        arrival.number = stream.count = stream.count + 1
        step = _step(stream.last, arrival) if stream.last else None
        if step is not None and -RESET <= step <= 0:
            stream.stale, stream.all_stale = stream.stale + 1, stream.all_stale + 1
            return []
        stream.stale = 0
        if step is not None and step > 0:
            stream.periods.append(step)
        is_reset = step is not None and step < 0
        if is_reset:
            stream.unpaired.clear()
            self._last_stamp, self._before_reset = -1, self.streams[1 - index].last
        stream.last = arrival
        stream.unpaired.append(arrival)
        color, depth = (s.last for s in self.streams)
        if color and depth and self.streams[1 - index].last is not self._before_reset:
            self._lags.append((depth.stamp - depth.received) - (color.stamp - color.received))

        # When a driver stamps 0, the time of receipt is all there is to go by.
        by_receipt = any(s.last is not None and s.last.stamp == 0 for s in self.streams)
        pending = [(index, arrival)]
        if is_reset or by_receipt != self._by_receipt:
            self._matcher, self._by_receipt = NearestMatcher(self._queue_size), by_receipt
            pending = [(i, waiting) for i, s in enumerate(self.streams) for waiting in s.unpaired]
        matches = []
        for i, new in pending:
            new.time = new.received if by_receipt else new.stamp + self._offsets[i]
            matches += self._matcher.add(i, new, self.limit, min(self.limit, self._half_period()))
        if self._is_depth_only:
            matches = list(filter(self._is_timely, matches))
        pairs = self._pairs(matches)
        if matches:
            self._silence, self._is_depth_only = 0, False
            self._waiting_depth.clear()
        return pairs if matches or index == COLOR else self._without_color(arrival, step or 0)

    def expect_no_color(self) -> None:
        """Depth then goes out at once, without the wait for a colour image."""
        self._is_depth_only = True

    def flush(self) -> list[ImagePair]:
        return self._pairs(self._matcher.flush(self.limit))

    @property
    def limit(self) -> int:
        return _skew_limit(self._max_skew, self._half_period())

    @property
    def unused(self) -> tuple[int, int]:
        """How many colour and depth images have led to no output."""
        colors, depths = (stream.count - self.count for stream in self.streams)
        return colors, depths - self.depth_only

    def explain_mismatch(self) -> str:
        """Why nothing pairs."""
        for name, stream in zip(STREAM_NAMES, self.streams, strict=True):
            if stream.stale:
                return f"The {name} stamps do not advance; have the driver stamp each image."
            if not stream.last:
                return f"No {name} image came; check the camera, and its topic."
        colors, depths = ([*s.unpaired, s.last] for s in self.streams)
        lag = min((d.stamp - c.stamp for c in colors for d in depths if c and d), key=abs)
        # If the clocks differ, the nearest stamps are meaningless, so use the times of receipt.
        lag = clocks if abs(clocks := int(median(self._lags))) > RESET else lag
        return (
            f"No colour and depth stamps are within {self.limit / SECOND:.3g} s of each other: "
            f"depth is stamped {lag / SECOND:+.3f} s from colour. If their clocks differ, set "
            f"stamp_offset to {-lag / SECOND:.3f}; if they are taken apart, raise max_skew."
        )

    def warnings(self) -> list[str]:
        """Warnings about a whole recording."""
        stale = [
            f"{stream.all_stale} of {stream.count} {name} images were dropped, as their stamps do "
            "not advance; have the driver stamp each image."
            for name, stream in zip(STREAM_NAMES, self.streams, strict=True)
            if stream.all_stale
        ]
        color, depth = (stream.last for stream in self.streams)
        is_still_coming = color and depth and depth.received - color.received < RESET
        is_apart = self._is_depth_only and is_still_coming and not stale
        return [*stale, self.explain_mismatch() if is_apart else "", self.clock_offset_warning()]

    def clock_offset_warning(self) -> str:
        """Clocks that differ by whole frames give wrong pairs, but mere latency looks the same."""
        lag = median(self._lags) + self._offsets[DEPTH] if self._lags else 0
        if self._by_receipt or abs(lag) < max(RESET, 6 * self._half_period()):
            return ""
        return (
            f"Paired images arrive {abs(lag) / SECOND:.2f} s apart. If that is not latency, the "
            f"clocks differ and the pairs are wrong; "
            f"set stamp_offset to {-median(self._lags) / SECOND:.3f}."
        )

    def _is_timely(self, match: Match) -> bool:
        """Rejects images whose stamps match only because one clock has jumped."""
        lag = match[DEPTH].received - match[COLOR].received
        return self._usual_lag is None or abs(lag - self._usual_lag) < COLOR_SILENCE

    def _half_period(self) -> int:
        return _half_faster_period([stream.periods for stream in self.streams], self._max_skew)

    def _pairs(self, matches: list[Match]) -> list[ImagePair]:
        pairs = []
        for color, depth in matches:
            for stream, used in zip(self.streams, (color, depth), strict=True):
                while stream.unpaired and stream.unpaired[0].time <= used.time:
                    stream.unpaired.popleft()
            received = max(color.received, depth.received)
            # Simulated time really starts at 0, but two streams that stay there have no clock.
            stamp = color.stamp or depth.stamp or (received if self.count else 0)
            if stamp > self._last_stamp and depth.number > self._last_depth_only:
                self._last_stamp, self.count = stamp, self.count + 1
                skew, skipped = depth.time - color.time, self._skipped(color, depth)
                images, receipts = (color.message, depth.message), (color.received, depth.received)
                pairs.append(ImagePair(*images, stamp, skew, received, skipped, receipts))
                self._last_match, self._usual_lag = (color, depth), depth.received - color.received
        return pairs

    def _without_color(self, depth: Arrival, step: int) -> list[ImagePair]:
        """Holds depth back until colour has timed out, then outputs all of it without colour."""
        colors, depths = self.streams
        if not colors.count and self.first_color and depth.time >= self.first_color - self.limit:
            return []
        if step < 0:
            self._waiting_depth.clear()
        else:  # capped, so that a pause of both streams does not time the colour out
            self._silence += min(step, depths.period * (2 if self._waiting_depth else 1))
        self._waiting_depth.append(depth)
        slowest = max(min(colors.period, SLOWEST_COLOR), depths.period)
        self._is_depth_only |= self._silence >= max(COLOR_SILENCE, SLOW_PERIODS * slowest)
        if not self._is_depth_only:
            return []
        pairs = [
            pair for waiting in self._waiting_depth if (pair := self._depth_only_pair(waiting))
        ]
        self._waiting_depth.clear()
        self._last_match = None
        return pairs

    def _depth_only_pair(self, depth: Arrival) -> ImagePair | None:
        """A pair without colour, stamped on the same clock as the pairs with colour."""
        color = self.streams[COLOR].last
        if not self._by_receipt:
            stamp = depth.time
        elif color and color.stamp:
            stamp = color.stamp + depth.received - color.received
        else:
            stamp = depth.stamp or depth.received
        if stamp <= self._last_stamp:
            return None
        self._last_stamp, self._last_depth_only, self.depth_only = (
            stamp,
            depth.number,
            self.depth_only + 1,
        )
        absent, receipts = placeholder_image(stamp, color and color.message), (depth.received,) * 2
        return ImagePair(absent, depth.message, stamp, 0, depth.received, (0, 0), receipts, False)

    def _skipped(self, color: Arrival, depth: Arrival) -> tuple[int, int]:
        """Zero before the first pair, since one stream always starts before the other."""
        if not self._last_match:
            return 0, 0
        last_color, last_depth = self._last_match
        return color.number - last_color.number - 1, depth.number - last_depth.number - 1


def _half_faster_period(periods: Sequence[Sequence[int]], max_skew: int) -> int:
    """Half the faster stream's period. Until one is known, it is too large to limit the skew."""
    medians = [median(steps) for steps in periods if steps]
    return int(min(medians, default=2 * max(max_skew, DEFAULT_SKEW)) // 2)


def _skew_limit(max_skew: int, half_period: int) -> int:
    return max_skew if max_skew >= 0 else min(half_period, DEFAULT_SKEW)


def _step(before: Arrival, after: Arrival) -> int:
    if before.stamp == after.stamp == 0:
        return after.received - before.received or 1
    return after.stamp - before.stamp


def pair_stamps(colors: list[int], depths: list[int], settings: Settings) -> list[tuple[int, int]]:
    """The same rule for two whole, increasing lists of stamps; the pairs are indices."""
    steps = [[b - a for a, b in pairwise(stamps)] for stamps in (colors, depths)]
    max_skew = round(settings.max_skew * SECOND)
    limit = _skew_limit(max_skew, _half_faster_period(steps, max_skew))
    matcher, matches = NearestMatcher(max(len(colors), len(depths))), []
    for stream, stamps in enumerate((colors, depths)):
        offset = stream * round(settings.stamp_offset * SECOND)
        for index, stamp in enumerate(stamps):
            matches += matcher.add(stream, Arrival(index, stamp, 0, stamp + offset), limit, 0)
    return [(color.message, depth.message) for color, depth in matches + matcher.flush(limit)]
