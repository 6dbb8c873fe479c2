"""Times what stands between a user and the library, on the frames of one bag.

    python tools/interfaces.py BAG

The frames are repeated, forwards and backwards, as a stream of 30 Hz. The node's rows need rclpy,
and this process is then its camera and its listener, on the same cores.
"""

import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from edgesr_ros import Upsampler, read_frames
from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.bags.replay import Replay, Upsampled
from edgesr_ros.files.images import encode_file
from edgesr_ros.messages.compressed_depth import encode_compressed_depth
from edgesr_ros.messages.encoding import COMPRESSED_IMAGE, OUTPUTS, Encoder
from edgesr_ros.node.transport import use_transport_profile
from edgesr_ros.settings import Settings

FRAMES, SETTLING, PERIOD = 120, 30, 10**9 // 30
STAMP = slice(4, 12)  # in a serialised message, after the bytes that name its encoding
REPLAYS = {
    "mcap": ("MCAP", False, {}),
    "sqlite3": ("SQLITE3", False, {}),
    "mcap of JPEG and PNG": ("MCAP", True, {}),
    "--output-only": ("MCAP", False, {"output_only": True}),
    "--compress": ("MCAP", False, {"compress": True}),
    "--points": ("MCAP", False, {"with_points": True}),
    "--obstacles": ("MCAP", False, {"with_obstacles": True}),
}
LISTENERS = {
    "depth": ["depth/image_rect"],
    "depth and colour": ["depth/image_rect", "color/image_rect"],
    "points": ["points"],
    "obstacles and clearing": ["obstacles", "clearing"],
    "both compressed": ["depth/image_rect/compressedDepth", "color/image_rect/compressed"],
}


def messages(encoder, frame, stamp, is_compressed=False):
    for name, pixels, camera in zip(("color", "depth"), frame, frame[2].cameras, strict=False):
        header = encoder.header(stamp, name)
        yield f"/cam/{name}/camera_info", encoder.camera_info(header, camera)
        if not is_compressed:
            yield f"/cam/{name}/image_raw", encoder.image(header, pixels)
            continue
        is_color = name == "color"
        data = encode_file(pixels, ".jpg") if is_color else encode_compressed_depth(pixels)
        kind = "16UC1" if pixels.dtype.kind == "u" else "32FC1"
        form = "rgb8; jpeg compressed bgr8" if is_color else f"{kind}; compressedDepth png"
        message = encoder.message_class(COMPRESSED_IMAGE)(
            header, form, np.frombuffer(data, np.uint8)
        )
        yield f"/cam/{name}/image_raw/compressed{'' if is_color else 'Depth'}", message


def library_rate(stream):
    upsample, ends = Upsampler(), []
    for n, frame in enumerate(stream):
        upsample(*frame, n / 30)
        ends.append(time.perf_counter())
    return rate(ends)


def replay_rate(stream, extrinsic, storage, is_compressed, options):
    types, ends, connections = get_typestore(Stores.ROS2_HUMBLE), [], {}
    encoder, settings = Encoder(types.types.__getitem__, lambda x: x), Settings(extrinsic=extrinsic)
    with tempfile.TemporaryDirectory() as folder:
        path, plugin = Path(folder, "in"), rosbag2.StoragePlugin[storage]
        with rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
            for n, frame in enumerate(stream, 1):
                for topic, message in messages(encoder, frame, n * PERIOD, is_compressed):
                    kind = message.__msgtype__
                    if topic not in connections:
                        connections[topic] = writer.add_connection(topic, kind, typestore=types)
                    writer.write(connections[topic], n * PERIOD, types.serialize_cdr(message, kind))
        with open_bag(path) as bag:
            Replay(bag, choose_inputs(bag, settings, {}), settings, **options).run(
                Path(folder, "out"),
                lambda item: isinstance(item, Upsampled) and ends.append(time.perf_counter()),
            )
    return rate(ends)


def node_figures(node, stream, outputs):
    """Frames a second that reach a listener, and their median delay in milliseconds."""
    import rclpy
    from rclpy.serialization import serialize_message

    from edgesr_ros.node.conversion import ENCODER, message_class

    heard, publishers = defaultdict(list), {}
    # Serialised ahead, so that this camera takes as little time as a driver in C++.
    each = (messages(ENCODER, frame, 0) for frame in stream)
    sent = [[(topic, type(x), bytearray(serialize_message(x))) for topic, x in one] for one in each]
    frames = cycle(sent)

    def send():
        stamp = struct.pack("<iI", *divmod(time.time_ns(), 10**9))
        for topic, kind, data in next(frames):
            if topic not in publishers:
                publishers[topic] = node.create_publisher(kind, topic, 5)
            data[STAMP] = stamp
            publishers[topic].publish(bytes(data))

    def listen(name):
        def hear(data):
            seconds, nanoseconds = struct.unpack("<iI", data[STAMP])
            heard[name].append((time.time(), time.time() - seconds - nanoseconds / 1e9))

        kind = message_class(OUTPUTS[name])
        return node.create_subscription(kind, f"/edgesr/{name}", hear, 5, raw=True)

    subscriptions, timer = list(map(listen, outputs)), node.create_timer(PERIOD / 1e9, send)
    executor = rclpy.executors.SingleThreadedExecutor()
    executor.add_node(node)
    while len(heard[outputs[-1]]) < FRAMES:
        executor.spin_once(1)
    executor.remove_node(node)
    node.destroy_timer(timer)
    for subscription in subscriptions:
        node.destroy_subscription(subscription)
    for publisher in publishers.values():
        node.destroy_publisher(publisher)
    ends, delays = zip(*heard[outputs[-1]], strict=True)
    return rate(ends), 1000 * statistics.median(delays[SETTLING:])


def time_node(stream, extrinsic):
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    use_transport_profile()
    import rclpy

    topics = [f"--{name}-topic=/cam/{name}/image_raw" for name in ("color", "depth")]
    command = [sys.executable, "-m", "edgesr_ros", "node", *topics, "--extrinsic", extrinsic]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            rclpy.init()
            node = rclpy.create_node("interfaces")
            for name, outputs in LISTENERS.items():
                hertz, delay = node_figures(node, stream, outputs)
                print(f"node, {name}: {hertz:.1f} Hz, {delay:.0f} ms late")
        finally:
            process.terminate()


def rate(ends):
    return (len(ends) - 1 - SETTLING) / (ends[-1] - ends[SETTLING])


def main(bag):
    frames = [(f.color, f.depth, f.rig) for f in islice(read_frames(bag), FRAMES)]
    loop = [*frames, *frames[-2:0:-1]]
    stream = list(islice(cycle(loop), FRAMES))
    pose = frames[0][2].depth_to_color
    numbers = *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3].copy()).as_quat()
    extrinsic = " ".join(f"{number:.9f}" for number in numbers)
    for name, variant in REPLAYS.items():
        library, replay = library_rate(stream), replay_rate(stream, extrinsic, *variant)
        print(f"replay, {name}: {replay:.1f} Hz, {replay / library:.2f} of {library:.1f} Hz")
    if find_spec("rclpy"):
        time_node(loop, extrinsic)


if __name__ == "__main__":
    main(sys.argv[1])
