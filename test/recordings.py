"""Messages and bags as drivers and recorders make them, built without the product's encoder."""

import cv2
import numpy as np
import yaml
from analytic import Panel, make_rig, photograph
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

STORE = get_typestore(Stores.ROS2_HUMBLE)
START = 1_700_000_000 * 10**9
PERIOD = 10**8
SCENE = [Panel(2.0), Panel(1.0, (210, 70, 40), x=(-0.15, 0.15), y=(-0.1, 0.1))]
RIG = make_rig(size=(160, 120))


def message(kind, **fields):
    package, name = kind.split("/")
    return STORE.types[f"{package}/msg/{name}"](**fields)


def header(stamp=START, frame=""):
    time = message("builtin_interfaces/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)
    return message("std_msgs/Header", stamp=time, frame_id=frame)


def image(pixels, encoding, stamp=START, frame="", padding=0, big_endian=False):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return message(
        "sensor_msgs/Image", header=header(stamp, frame), height=len(pixels), width=pixels.shape[1],
        encoding=encoding, is_bigendian=int(big_endian), step=rows.shape[1], data=rows.ravel(),
    )  # fmt: skip


def compressed(content, form, stamp=START, frame=""):
    data = np.frombuffer(content, np.uint8)
    return message(
        "sensor_msgs/CompressedImage", header=header(stamp, frame), format=form, data=data
    )


def cloud(points, stamp=START, frame="", step=None, fields=None, padding=0, **more):
    """`fields` maps names to (offset, dtype); `more` gives the values of those beside x, y, z."""
    points = points if points.ndim == 3 else points[None]
    fields = fields or {axis: (4 * n, "<f4") for n, axis in enumerate("xyz")}
    offsets, kinds = zip(*fields.values(), strict=True)
    layout = {"names": list(fields), "offsets": offsets, "formats": kinds}
    packed = np.zeros(points.shape[:2], np.dtype(layout | ({"itemsize": step} if step else {})))
    for name, values in (dict(zip("xyz", np.moveaxis(points, 2, 0), strict=True)) | more).items():
        if name in fields:
            packed[name] = values
    rows = np.pad(packed.view(np.uint8), ((0, 0), (0, padding)))
    codes = dict(zip(("u1", "u2", "u4", "f4", "f8"), (2, 4, 6, 7, 8), strict=True))
    described = [
        message("sensor_msgs/PointField", name=name, offset=at, datatype=codes[kind[-2:]], count=1)
        for name, (at, kind) in fields.items()
    ]
    return message(
        "sensor_msgs/PointCloud2", header=header(stamp, frame), height=len(points),
        width=points.shape[1], fields=described, is_bigendian=kinds[0][0] == ">",
        point_step=packed.itemsize, row_step=rows.shape[1], data=rows.ravel(), is_dense=True,
    )  # fmt: skip


def disparity(values, f, t, stamp=START, frame="", least=0.0, window=(0, 0, 0, 0)):
    sides = dict(zip(("x_offset", "y_offset", "width", "height"), window, strict=True))
    return message(
        "stereo_msgs/DisparityImage", header=header(stamp, frame), f=f, t=t, delta_d=1 / 16,
        image=image(values.astype(np.float32), "32FC1", stamp, frame), min_disparity=least,
        max_disparity=128.0,
        valid_window=message("sensor_msgs/RegionOfInterest", **sides, do_rectify=False),
    )  # fmt: skip


def file_of(pixels, suffix=".png"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def info(camera, stamp=START, frame="", **changes):
    roi = dict.fromkeys(("x_offset", "y_offset", "width", "height"), 0) | changes.pop("roi", {})
    fields = {
        "width": camera.width, "height": camera.height, "distortion_model": camera.model,
        "k": camera.k.ravel(), "d": np.pad(camera.d, (0, max(5 - camera.d.size, 0))),
        "r": np.eye(3).ravel(), "p": np.pad(camera.k, ((0, 0), (0, 1))).ravel(),
        "binning_x": 0, "binning_y": 0,
        "roi": message("sensor_msgs/RegionOfInterest", **roi, do_rectify=False),
    }  # fmt: skip
    return message("sensor_msgs/CameraInfo", header=header(stamp, frame), **fields | changes)


def pose(matrix):
    quaternion = Rotation.from_matrix(np.array(matrix[:3, :3])).as_quat()
    return [*matrix[:3, 3].tolist(), *quaternion.tolist()]


def tf(*links, stamp=START):
    """Each link is a parent, a child, and the matrix that maps child to parent."""
    transforms = []
    for parent, child, matrix in links:
        x, y, z, *quaternion = pose(matrix)
        transform = message(
            "geometry_msgs/Transform",
            translation=message("geometry_msgs/Vector3", x=x, y=y, z=z),
            rotation=message(
                "geometry_msgs/Quaternion", **dict(zip("xyzw", quaternion, strict=True))
            ),
        )
        transforms.append(
            message(
                "geometry_msgs/TransformStamped",
                header=header(stamp, parent),
                child_frame_id=child,
                transform=transform,
            )
        )
    return message("tf2_msgs/TFMessage", transforms=transforms)


def millimetres(depth):
    return np.rint(depth * 1000).astype(np.uint16)


def recording(frames=3, rig=RIG, start=START, skew=2_000_000, shot=None):
    """(topic, time, message) for a camera that looks at SCENE, or takes the given images."""
    color, depth = shot or photograph(SCENE, rig)
    records = [("/tf_static", start, tf(("color", "depth", rig.depth_to_color)))]
    for stamp in range(start, start + frames * PERIOD, PERIOD):
        late = stamp + skew
        records += [
            ("/cam/color/image_raw", stamp, image(color, "rgb8", stamp, "color")),
            ("/cam/color/camera_info", stamp, info(rig.color, stamp, "color")),
            ("/cam/depth/image_raw", late, image(millimetres(depth), "16UC1", late, "depth")),
            ("/cam/depth/camera_info", late, info(rig.depth, late, "depth")),
        ]
    return records


def noisy_recording():
    color, depth = photograph(SCENE, RIG)
    return recording(shot=(color, depth * np.random.default_rng(0).normal(1, 0.004, depth.shape)))


def write_bag(path, records, storage="MCAP", compression="NONE", version=8):
    writer = rosbag2.Writer(path, version=version, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time, content in sorted(records, key=lambda record: record[1]):
            kind = content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], time, STORE.serialize_cdr(content, kind))
    return path


def read_bag(path):
    """Each topic's (time, message) list."""
    topics = {}
    with AnyReader([path]) as reader:
        for connection, time, data in reader.messages():
            content = reader.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append((time, content))
    return topics


def pixels_of(content):
    kind = {"16UC1": np.uint16, "32FC1": np.float32}.get(content.encoding, np.uint8)
    return np.frombuffer(content.data, kind).reshape(content.height, content.width, -1).squeeze()


def stamp_of(content):
    return content.header.stamp.sec * 10**9 + content.header.stamp.nanosec


def write_calibration(path, camera):
    document = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": {"rows": 3, "cols": 3, "data": camera.k.ravel().tolist()},
        "distortion_model": camera.model,
        "distortion_coefficients": {"rows": 1, "cols": camera.d.size, "data": camera.d.tolist()},
    }
    path.write_text(yaml.safe_dump(document, default_flow_style=None))
    return path


def assert_shows_scene(metres):
    """The box in the middle and the wall around it, each within 2 mm."""
    height, width = metres.shape
    assert abs(metres[height // 2, width // 2] - 1) < 0.002
    assert abs(metres[height // 8, width // 2] - 2) < 0.002
    columns = np.flatnonzero(np.abs(metres[height // 2] - 1) < 0.01)
    assert abs(columns[-1] - 0.635 * width) < 0.02 * width
