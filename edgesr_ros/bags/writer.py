"""Writes a ROS 2 bag that the input's distribution can play."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Final, cast

from rosbags import rosbag2
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)

from edgesr_ros.bags.reader import Bag, Record, Topic
from edgesr_ros.bags.storage import UriPath
from edgesr_ros.files.zstd import compress as zstd_compress

_METADATA_VERSION: Final = 8  # Humble cannot read 9, and every later distribution reads 8
_UNKNOWN_DIGEST = "RIHS01_" + "0" * 64
_DEFAULT_TIME = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST, 100, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    _DEFAULT_TIME, _DEFAULT_TIME, QosLiveliness.AUTOMATIC, _DEFAULT_TIME, False,
)  # fmt: skip


class BagWriter:
    def __init__(self, path: Path, source: Bag, topics: list[Topic], *, compress: bool) -> None:
        storage = rosbag2.StoragePlugin.MCAP if source.is_mcap else rosbag2.StoragePlugin.SQLITE3
        self._types = source.types
        self._writer = rosbag2.Writer(path, version=_METADATA_VERSION, storage_plugin=storage)
        self._writer.path = UriPath(path)
        if compress:  # MCAP's chunks are read by every player; sqlite3 has no such thing
            mode = rosbag2.CompressionMode["STORAGE" if source.is_mcap else "MESSAGE"]
            self._writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        self._writer.open()
        if compress and source.is_mcap:  # four times as quick on colour as the default, level 3
            cast(Any, self._writer.storage).compressor = partial(zstd_compress, level=1)
        self._database = getattr(self._writer.storage, "conn", None)
        if self._database:
            self._database.execute("PRAGMA synchronous = OFF")  # or each commit waits for the disk
        self._connections = {topic.name: self._connect(topic) for topic in topics}

    def write(self, record: Record) -> None:
        self._writer.write(self._connections[record.topic], record.time, record.data)

    def commit(self) -> None:
        """Commits, so that a killed process loses nothing written. MCAP flushes chunk by chunk."""
        if self._database:
            self._database.commit()

    def close(self) -> None:
        self._writer.close()

    def _connect(self, topic: Topic) -> Connection:
        if topic.type in self._types.types and not (topic.definition and topic.digest):
            definition, _ = self._types.generate_msgdef(topic.type, ros_version=2)
            topic = replace(
                topic, definition=definition, digest=self._types.hash_rihs01(topic.type)
            )
        # Without this, a subscriber that starts after the player never gets the static transforms.
        is_latched = topic.is_latched or topic.name.endswith("/tf_static")
        return self._writer.add_connection(
            topic.name,
            topic.type,
            msgdef=topic.definition,
            rihs01=topic.digest or _UNKNOWN_DIGEST,
            offered_qos_profiles=[_LATCHED] if is_latched else topic.qos,
        )
