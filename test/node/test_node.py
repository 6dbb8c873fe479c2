import gzip
import struct
import sys
from itertools import count, cycle
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from analytic import make_rig
from photographs import motorcycle
from recordings import (
    PERIOD,
    RIG,
    START,
    assert_shows_scene,
    compressed,
    file_of,
    image,
    pixels_of,
    pose,
    read_bag,
    recording,
    stamp_of,
    tf,
)

from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.node.worker import Worker

sensor_msgs = pytest.importorskip("sensor_msgs.msg", reason="needs ROS 2, or its wheels")
EXTRINSIC = "--extrinsic", *pose(RIG.depth_to_color)
DEPTH = "edgesr/depth/image_rect"

# The node, with each frame waiting a second for its calibration.
LATE_CALIBRATION_NODE = """
import sys, time
from edgesr_ros.cli import main
from edgesr_ros.node.inputs import NodeInputs

def locate(self, pair, real=NodeInputs.locate):
    time.sleep(1)
    return real(self, pair)

NodeInputs.locate = locate
main(sys.argv[1:])
"""


def test_publishes_every_output_and_stops_cleanly(bench):
    from diagnostic_msgs.msg import DiagnosticArray
    from rclpy.qos import qos_profile_sensor_data

    node = bench.start("node", *EXTRINSIC)
    kinds = dict.fromkeys(
        ["depth/image_rect", "depth/edges", "depth/confidence", "color/image_rect"],
        sensor_msgs.Image,
    )
    kinds |= dict.fromkeys(["depth/camera_info", "color/camera_info"], sensor_msgs.CameraInfo)
    outputs = [bench.listen(f"edgesr/{name}", kind) for name, kind in kinds.items()]
    outputs.append(bench.listen("edgesr/points", sensor_msgs.PointCloud2, qos_profile_sensor_data))
    reports = bench.listen("/diagnostics", DiagnosticArray)
    bench.until(
        lambda: set.intersection(*({stamp_of(m) for m in heard} for heard in outputs)),
        bench.camera(),
    )
    assert {heard[-1].header.frame_id for heard in outputs} == {"color"}
    assert_shows_scene(pixels_of(outputs[0][-1]) / 1000)
    assert np.array_equal(outputs[4][-1].k, RIG.color.k.ravel())

    bench.until(lambda: reports and reports[-1].status[0].message == "Publishing", bench.camera())
    values = {item.key: item.value for item in reports[-1].status[0].values}
    assert values["skew (ms)"] == "2.0" and float(values["coverage (%)"]) > 80
    assert node.stop() == 0 and "Traceback" not in node.log


def test_the_work_time_leaves_out_the_wait_for_a_calibration(bench):
    from diagnostic_msgs.msg import DiagnosticArray

    def work():
        values = reports[-1].status[0].values if reports else ()
        return next((v.value for v in values if v.key == "work (ms)" and v.value != "-"), None)

    namespace = "--ros-args", "-r", f"__ns:={bench.namespace}"
    bench.run(sys.executable, "-c", LATE_CALIBRATION_NODE, "node", *EXTRINSIC, *namespace)
    bench.listen(DEPTH, sensor_msgs.Image)
    reports = bench.listen("/diagnostics", DiagnosticArray)
    bench.until(work, bench.camera())
    assert 0 < float(work()) < 1000


def test_same_pixels_as_replay(bench, tf2, data, edgesr):
    bag = data / "bags/tof_vga"
    edgesr("replay", bag, "out", "--device", "cpu")
    replayed = [content for _, content in read_bag(Path("out"))[f"/{DEPTH}"]]
    topics = {topic.replace("/camera/", "/cam/"): found for topic, found in read_bag(bag).items()}
    bench.send([("/tf_static", *topics.pop("/tf_static")[0])])
    bench.start("node", "--device", "cpu")
    heard = bench.listen(DEPTH, sensor_msgs.Image)

    def play(index):
        bench.send([(topic, *found[index]) for topic, found in topics.items() if "/cam/" in topic])

    # Until all is connected, another camera stands in; the bag's then starts a stream of its own.
    def registered(records):
        records[2][2].header.frame_id = "color"
        return records

    bench.until(lambda: heard, bench.camera(registered))
    for index, expected in enumerate(replayed):
        play(index)
        bench.until(lambda expected=expected: stamp_of(heard[-1]) == stamp_of(expected))
        assert np.array_equal(pixels_of(heard[-1]), pixels_of(expected))


@pytest.mark.parametrize(
    ("degrees", "level", "text"), [(1, "WARN", "is off by"), (6, "ERROR", "too far")]
)
def test_tells_of_a_wrong_calibration(bench, degrees, level, text):
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

    def told():
        statuses = (report.status[0] for report in reports)
        return [s for s in statuses if text in s.message]

    shot = motorcycle()
    wrong = rigid_transform((0, degrees, 0), (0, 0, 0)) @ shot.rig.depth_to_color
    node = bench.start("node", "--extrinsic", *pose(wrong))
    reports = bench.listen("/diagnostics", DiagnosticArray)
    bench.listen(DEPTH, sensor_msgs.Image)
    camera = bench.camera(rig=shot.rig, shot=(shot.color, np.nan_to_num(shot.depth)))
    bench.until(lambda: told() and text in node.log, camera)
    assert told()[0].level == getattr(DiagnosticStatus, level)
    assert any(f"[{level}]" in line and text in line for line in node.log.splitlines())
    values = {item.key: item.value for item in told()[0].values}
    if level == "WARN":
        assert float(values["alignment (degrees)"]) == pytest.approx(1, abs=0.2)
        assert float(values["alignment (px)"]) > 2


def test_two_nodes_in_two_namespaces(bench):
    topics = [f"--{s}-topic={bench.namespace}/{s}/image_raw" for s in ("color", "depth")]
    bench.start("node", *EXTRINSIC, *topics, namespace="/full")
    bench.start("node", *EXTRINSIC, *topics, "--output-scale", 0.5, namespace="/half")
    full, half = (bench.listen(f"{name}/{DEPTH}", sensor_msgs.Image) for name in ("full", "half"))
    bench.until(lambda: full and half, bench.camera())
    assert {m.width for m in full} == {160} and {m.width for m in half} == {80}


def test_follows_a_camera_that_restarts_with_other_qos_and_transport(bench):
    from rclpy.qos import qos_profile_sensor_data

    def jpeg(records):
        topic, time, color = records[0]
        content = compressed(file_of(pixels_of(color)[..., ::-1], ".jpg"), "jpeg", time, "color")
        return [(f"{topic}/compressed", time, content), *records[1:]]

    def zstd(records):
        topic, time, depth = records[2]
        header = struct.pack("<IIBII", depth.height, depth.width, 0, depth.step, 5) + b"16UC1"
        content = compressed(header + gzip.compress(depth.data.tobytes()), "zstd", time, "depth")
        return [*records[:2], (f"{topic}/zstd", time, content), records[3]]

    node = bench.start("node", *EXTRINSIC, "--ros-args", "-p", "use_sim_time:=true")
    heard = bench.listen(DEPTH, sensor_msgs.Image)
    bench.until(lambda: "Ready" in node.log)
    restarts = {"qos": qos_profile_sensor_data}, {"change": zstd}, {"change": jpeg}
    for size, options in enumerate(restarts):
        rig = make_rig(size=(width := 160 + 20 * size, 120))
        bench.until(
            lambda width=width: heard and heard[-1].width == width,
            bench.camera(rig=rig, **options),
        )
        bench.stop_camera()
    assert_shows_scene(pixels_of(heard[-1]) / 1000)


def test_says_what_is_wrong_and_goes_on(bench):
    def renamed(records):
        return [(topic.replace("/depth/", "/tof/"), *rest) for topic, *rest in records]

    def unknown(records):
        records[0][2].encoding = "hsv8"
        return records

    def registered(records):
        records[2][2].header.frame_id = "color"
        return records

    node, heard = bench.start("node"), bench.listen(DEPTH, sensor_msgs.Image)
    for cause, send in [
        (f"(similar: {bench.namespace}/tof/image_raw", bench.camera(renamed)),
        ("export FASTRTPS_DEFAULT_PROFILES_FILE=", bench.camera(lambda records: records[1:])),
        ("set stamp_offset to", bench.camera(skew=1000 * PERIOD)),
        ("No transform leads from 'depth' to 'color'", bench.camera()),
    ]:
        bench.until(lambda cause=cause: cause in node.log, send)
    assert not heard
    bench.until(lambda: len(heard) > 2, bench.camera(lambda records: unknown(registered(records))))
    assert node.log.count("'hsv8' is not supported") == 1


def test_warns_of_what_is_lost_until_it_ends(bench):
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

    def filled(pixels, encoding):
        def change(records):
            topic, time, depth = records[2]
            content = image(np.full_like(pixels_of(depth), pixels, type(pixels)), encoding, time)
            content.header = depth.header
            return [*records[:2], (topic, time, content), records[3]]

        return bench.camera(change)

    def shows(level, text):
        status = reports and reports[-1].status[0]
        return status and status.level == level and text in status.message

    node = bench.start("node", *EXTRINSIC, "--output-encoding", "16UC1", "--float-unit", 1)
    reports, turns = bench.listen("/diagnostics", DiagnosticArray), count()
    bench.listen(DEPTH, sensor_msgs.Image)
    for cause, send in [
        ("hardly any valid depth", filled(np.uint16(0), "16UC1")),
        ("set output_encoding to 32FC1", filled(np.float32(70), "32FC1")),
        ("have no partner", bench.camera(lambda records: records[2 * (next(turns) % 3 > 0) :])),
    ]:
        bench.until(lambda c=cause: shows(DiagnosticStatus.WARN, c) and c in node.log, send)
    bench.until(lambda: shows(DiagnosticStatus.OK, "Publishing"), bench.camera())


def test_tells_a_lasting_caution_once(bench, tf2):
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

    def warnings():
        statuses = (report.status[0] for report in reports)
        return [s for s in statuses if s.level == DiagnosticStatus.WARN and caution in s.message]

    caution, reports = "TF gives the identity", bench.listen("/diagnostics", DiagnosticArray)
    bench.send([("/tf_static", START, tf(("color", "depth", np.eye(4))))])
    node = bench.start("node", "--nominal-extrinsic", *pose(RIG.depth_to_color))
    heard = bench.listen(DEPTH, sensor_msgs.Image)
    bench.until(lambda: heard and len(warnings()) > 1, bench.camera())
    assert node.log.count(caution) == 1
    assert_shows_scene(pixels_of(heard[-1]) / 1000)


def test_reads_the_best_of_a_presets_topics(bench, tmp_path):
    def farther_on_best(records):
        _, time, depth = records[2]
        far = image(np.full_like(pixels_of(depth), 5000), "16UC1", time, "depth")
        return [
            *records,
            ("/cam/best/image_raw", time, far),
            ("/cam/best/camera_info", *records[3][1:]),
        ]

    (tmp_path / "mine.yaml").write_text("depth_topic: [best/image_raw, depth/image_raw]")
    bench.start("node", *EXTRINSIC, "--camera", tmp_path / "mine.yaml")
    heard = bench.listen(DEPTH, sensor_msgs.Image)
    bench.until(lambda: heard, bench.camera())
    assert_shows_scene(pixels_of(heard[-1]) / 1000)
    bench.until(lambda: np.median(pixels_of(heard[-1])) == 5000, bench.camera(farther_on_best))


def test_the_simulated_camera_feeds_the_node(bench, tf2):
    bench.start("sim", "--size", 320, 240)
    bench.start("node", "--camera", "sim")
    heard = bench.listen(DEPTH, sensor_msgs.Image)
    bench.until(lambda: heard)
    depth = pixels_of(heard[0])
    assert ((depth > 950) & (depth < 2600)).mean() > 0.95


def test_a_busy_worker_skips_to_the_newest_item():
    done, started, release, finished = [], Event(), Event(), Event()

    def work(item):
        started.set()
        release.wait()
        done.append(item)
        if item == 5:
            finished.set()

    worker = Worker(work)
    worker.submit(1)
    started.wait()
    for item in range(2, 6):
        worker.submit(item)
    release.set()
    finished.wait()
    worker.stop()
    assert done == [1, 5] and worker.dropped == 3


def test_a_looping_bag_is_published_in_every_round(bench):
    bench.start("node", *EXTRINSIC)
    heard, rounds = bench.listen(DEPTH, sensor_msgs.Image), cycle(range(5))
    bench.until(
        lambda: (np.diff([stamp_of(message) for message in heard]) < 0).sum() >= 2,
        lambda: bench.send(recording(1, start=START + next(rounds) * PERIOD)[1:]),
    )
    assert_shows_scene(pixels_of(heard[-1]) / 1000)
