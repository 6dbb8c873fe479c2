"""A simulated ToF rig that publishes as a driver does."""

from itertools import cycle

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation

from edgesr_ros.core.arrays import Array
from edgesr_ros.files.images import to_counts
from edgesr_ros.lab.simulation.footage import generated_footage
from edgesr_ros.messages.encoding import CAMERA_INFO, IMAGE, TF
from edgesr_ros.node.conversion import ENCODER, message_class

STREAMS = ("color", "depth")
FRAMES = {stream: f"sim_{stream}_optical_frame" for stream in STREAMS}


class SimCamera(Node):
    def __init__(self, width: int, height: int, rate: float) -> None:
        super().__init__("sim_camera")
        self._size, self._rate = (width, height), rate

    def prepare(self) -> None:
        shots = list(generated_footage(*self._size, 24))
        self._rig = shots[0].rig
        self._shots = cycle([(shot.color, to_counts(shot.depth, 0.001)) for shot in shots])

    def start(self) -> None:
        self._images, self._infos = (
            [self.create_publisher(message_class(kind), f"sim/{s}/{name}", 5) for s in STREAMS]
            for kind, name in ((IMAGE, "image_raw"), (CAMERA_INFO, "camera_info"))
        )
        self._publish_transform(self._rig.depth_to_color)
        self.create_timer(1 / self._rate, self._publish)

    def _publish(self) -> None:
        now, cameras = self.get_clock().now().nanoseconds, (self._rig.color, self._rig.depth)
        for stream, pixels in enumerate(next(self._shots)):
            header = ENCODER.header(now, FRAMES[STREAMS[stream]])
            self._infos[stream].publish(ENCODER.camera_info(header, cameras[stream]))
            self._images[stream].publish(ENCODER.image(header, pixels))

    def _publish_transform(self, matrix: Array) -> None:
        pose = [*matrix[:3, 3].tolist(), *Rotation.from_matrix(matrix[:3, :3].copy()).as_quat()]
        try:
            tf_message = message_class(TF)
        except ImportError:
            text = " ".join(f"{number:.6f}" for number in pose)
            self.get_logger().warning(
                f"tf2_msgs is missing; start edgesr with --extrinsic '{text}'"
            )
            return
        link = message_class("geometry_msgs/msg/TransformStamped")(
            header=ENCODER.header(self.get_clock().now().nanoseconds, FRAMES["color"]),
            child_frame_id=FRAMES["depth"],
        )
        t, q = link.transform.translation, link.transform.rotation
        t.x, t.y, t.z, q.x, q.y, q.z, q.w = map(float, pose)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._tf = self.create_publisher(tf_message, "/tf_static", latched)
        self._tf.publish(tf_message(transforms=[link]))
