"""One view of any bag: topics, and their messages in ROS 2's wire format."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1
from rosbags.interfaces import Connection, ConnectionExtRosbag2, Qos
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from edgesr_ros.bags.storage import METADATA, is_mcap, open_storage
from edgesr_ros.errors import InputError
from edgesr_ros.files import zstd
from edgesr_ros.messages.encoding import IMAGE, TF
from edgesr_ros.messages.header import Message


class UnreadableBagError(InputError):
    pass


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    definition: str = ""  # empty if the bag has no ROS 2 message definition
    digest: str = ""
    qos: tuple[Qos, ...] = ()
    is_latched: bool = False


class Record(NamedTuple):
    topic: str
    time: int
    data: bytes | memoryview


class Bag:
    def __init__(self, path: Path, readers: list[Any], is_cut_short: bool) -> None:
        self.path, self.is_cut_short = path, is_cut_short
        # The messages that we decode are the same in every distribution.
        self.types = get_typestore(Stores.ROS2_HUMBLE)
        self.message_count = sum(reader.message_count for reader in readers)
        self.is_mcap = is_mcap(path)
        self.topics: dict[str, Topic] = {}
        self.unreadable: dict[str, str] = {}  # topic: why
        self._readers, self._is_ros1 = readers, isinstance(readers[0], rosbag1.Reader)
        for connection in (c for reader in readers for c in reader.connections):
            self._add_topic(connection)
        for name in self.unreadable:
            self.topics.pop(name, None)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for reader in self._readers:
            connections = [c for c in reader.connections if _absolute(c) in topics]
            missing = sum(connection.msgcount for connection in connections)
            with _as_bag_error(self.path):
                for connection, time, data in reader.messages(connections) if connections else ():
                    missing -= 1
                    data = self._from_ros1(connection, data) if self._is_ros1 else _unpacked(data)
                    yield Record(_absolute(connection), time, data)
            self.is_cut_short |= missing > 0

    def decode(self, record: Record) -> Message:
        with _as_bag_error(self.path):
            return self.types.deserialize_cdr(record.data, self.topics[record.topic].type)

    def first(self, topic: str) -> Message | None:
        return next((self.decode(record) for record in self.records([topic])), None)

    def _add_topic(self, connection: Connection) -> None:
        name, kind, extras = _absolute(connection), connection.msgtype, connection.ext
        if isinstance(extras, ConnectionExtRosbag2):
            qos = tuple(extras.offered_qos_profiles)
            topic = Topic(name, kind, connection.msgdef.data, connection.digest, qos)
        else:
            topic = Topic(name, _ros2_type(kind), is_latched=bool(extras.latching))
            try:
                types = get_types_from_msg(connection.msgdef.data, kind)
                self.types.register({k: v for k, v in types.items() if k not in self.types.types})
            except TypesysError:
                self.unreadable[name] = f"the definition of {kind} cannot be read"
        if self.topics.setdefault(name, topic).type != topic.type:
            self.unreadable[name] = "it has messages of two types"

    def _from_ros1(self, connection: Connection, data: bytes) -> bytes | memoryview:
        """Empty if ROS 2 lays the message out differently."""
        kind = _ros2_type(connection.msgtype)
        # Newer RealSense SDKs append a float to each image without declaring it.
        for message in (data, data[:-4]) if kind == IMAGE else (data,):
            with suppress(SerdeError):
                return self.types.ros1_to_cdr(message, kind)
        self.unreadable[_absolute(connection)] = f"{kind} has other fields in ROS 2"
        return b""


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """A ROS 1 .bag, a ROS 2 bag's folder, or one of its .mcap or .db3 files."""
    path = path.parent if path.name == METADATA else path
    with ExitStack() as stack:
        with _as_bag_error(path):
            bag = Bag(path, *_open_readers(path, stack))
        yield bag


def _open_readers(path: Path, stack: ExitStack) -> tuple[list[Any], bool]:
    if path.suffix == ".bag" and path.is_file():
        return [stack.enter_context(rosbag1.Reader(path))], False
    return open_storage(path, stack)


def _unpacked(data: bytes) -> bytes:
    """Detects zstd by its magic number, since the metadata that declares it may be missing."""
    return zstd.decompress(data) if zstd.is_compressed(data) else data


def _absolute(connection: Connection) -> str:
    """ROS 1 bags may hold relative names."""
    return f"/{connection.topic.lstrip('/')}"


def _ros2_type(name: str) -> str:
    return TF if name == "tf/msg/tfMessage" else name


@contextmanager
def _as_bag_error(path: Path) -> Iterator[None]:
    try:
        yield
    # A damaged file surfaces as any error of struct, SQLite, zstd, lz4 or rosbags itself.
    except Exception as error:
        raise UnreadableBagError(
            f"Cannot read the bag {path} ({str(error).rstrip('.') or type(error).__name__}); give "
            "a ROS 2 bag's folder or a .mcap, .db3 or .bag file, and reindex it if it is damaged."
        ) from error
