"""No value ends the node, and no change holds up its output."""

import os
import sys

import cv2
import numpy as np
import pytest
from recordings import RIG, pixels_of, pose, write_calibration

from edgesr_ros import Camera
from edgesr_ros.files.presets import config_folder
from edgesr_ros.settings import SPECS

sensor_msgs = pytest.importorskip("sensor_msgs.msg", reason="needs ROS 2, or its wheels")
EXTRINSIC = "--extrinsic", *pose(RIG.depth_to_color)
DEPTH = "edgesr/depth/image_rect"
NEVER_RIGHT = None, "~calib/color.yaml", "x" * 5000, 2**63 - 1, 1e308, float("nan"), [1, 2], ["a"]

# The node, with the paper method's warm-up held for as long as the file in argv[1] exists.
HELD_NODE = """
import os, sys, time
from edgesr_ros import Upsampler
from edgesr_ros.cli import main

def warm_up(self, real=Upsampler.warm_up):
    while self.settings.method == "paper" and os.path.exists(sys.argv[1]):
        time.sleep(0.02)
    real(self)
    print("Warmed", self.settings.method, self.settings.output_scale, flush=True)

Upsampler.warm_up = warm_up
main(sys.argv[2:])
"""


def values(bench):
    from rcl_interfaces.srv import GetParameters

    return bench.call("get_parameters", GetParameters, names=list(SPECS)).values


def test_parameters_are_described_and_change_or_are_refused(bench, tmp_path):
    from rcl_interfaces.srv import DescribeParameters

    (tmp_path / "empty.yaml").write_text("/**:\n  ros__parameters:\n    nominal_extrinsic: []\n")
    file = (
        "--params-file",
        config_folder() / "edgesr.yaml",
        "--params-file",
        tmp_path / "empty.yaml",
    )
    typed = "--color-rectified", "false", "--float-unit", "0.001"
    own = "-p", "depth_rectified:=false", "-r", "depth/image_raw:=depth/image_raw"
    bench.start("node", *EXTRINSIC, *typed, "--depth-topic", "elsewhere", "--ros-args", *file, *own)
    described = bench.call("describe_parameters", DescribeParameters, names=list(SPECS)).descriptors
    assert [d.description for d in described] == [spec.description for spec in SPECS.values()]
    assert described[list(SPECS).index("max_gap")].floating_point_range[0].to_value == 8

    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "junk").write_bytes(bytes(range(256)))
    paths = [str(tmp_path / name) for name in ("pipe", "junk", "nowhere", "")]
    bad = [(name, value) for name in SPECS for value in NEVER_RIGHT]
    bad += [
        (name, path) for name in ("weights", "mask", "color_info", "depth_info") for path in paths
    ]
    bad += [(name, "1e300 0 0 0 0 0 1") for name in ("extrinsic", "nominal_extrinsic")]
    before = values(bench)
    for (name, value), result in zip(bad, bench.change(*bad), strict=True):
        assert not result.successful and "please report" not in result.reason, (name, value)
        assert name in result.reason or value in result.reason
    assert values(bench) == before

    good = [("float_unit", unit) for unit in ("auto", 0.001, 1, "1e-3")]
    good += [("color_rectified", switch) for switch in (True, "true", False, "auto")]
    (tmp_path / "chain.yaml").write_text(
        "cam0: {camera_model: pinhole, intrinsics: [70, 70, 48, 45], resolution: [96, 90],\n"
        "  distortion_model: radtan, distortion_coeffs: [0, 0, 0, 0]}"
    )
    good += [("depth_info", f"{tmp_path}/chain.yaml#cam0"), ("depth_info", "")]
    good += [("max_gap", 2), ("output_scale", 0.5), ("output_encoding", "32FC1")]
    assert all(result.successful for result in bench.change(*good))
    heard = bench.listen(DEPTH, sensor_msgs.Image)
    bench.until(lambda: heard and heard[-1].width == 80, bench.camera())
    assert heard[-1].encoding == "32FC1"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("color_info: ~calib/color.yaml", "check the path"),
        ("max_gap: [1, 2]", "max_gap"),
        ("use_sim_time: maybe", "use_sim_time"),
        ("extrinsic: [0, 0.5]", "parameter file"),
    ],
)
def test_a_bad_value_at_the_start_is_one_line(bench, tmp_path, line, cause):
    (tmp_path / "mine.yaml").write_text(f"/**:\n  ros__parameters:\n    {line}\n")
    node = bench.start("node", "--ros-args", "--params-file", tmp_path / "mine.yaml")
    bench.until(lambda: node.popen.poll() is not None)
    assert node.popen.returncode == 1 and cause in node.log and "Traceback" not in node.log


def test_output_goes_on_during_a_slow_change_which_a_later_one_overtakes(bench, tmp_path):
    def hear_more():
        enough = len(heard) + 5
        bench.until(lambda: len(heard) >= enough, send)

    (hold := tmp_path / "hold").touch()
    namespace = "--ros-args", "-r", f"__ns:={bench.namespace}"
    node = bench.run(sys.executable, "-c", HELD_NODE, hold, "node", *EXTRINSIC, *namespace)
    heard, send = bench.listen(DEPTH, sensor_msgs.Image), bench.camera()
    hear_more()
    assert bench.change(("max_skew", 0.01), meanwhile=send)[0].successful
    assert node.log.count("Warmed") == 1
    before = len(heard)
    results = bench.change(("method", "paper"), ("output_scale", 0.5), meanwhile=send)
    assert all(result.successful for result in results)
    assert len(heard) > before + 5  # published while the reply was pending
    hear_more()
    bench.until(lambda: "warming up" in node.log, send)
    assert {message.width for message in heard} == {160}

    assert bench.change(("output_scale", 0.25), meanwhile=send)[0].successful
    hold.unlink()
    bench.until(lambda: heard[-1].width == 40, send)
    assert {message.width for message in heard} == {160, 40}
    assert node.log.count("warming up") == 1 and "Warmed paper 0.5" not in node.log


def test_a_malformed_request_does_not_end_the_node(bench):
    from rcl_interfaces.msg import Parameter, ParameterValue
    from rcl_interfaces.srv import SetParameters

    node = bench.start("node", *EXTRINSIC)
    client = bench.node.create_client(SetParameters, "edgesr/set_parameters")
    bench.until(client.service_is_ready)
    unknown_type = Parameter(name="max_gap", value=ParameterValue(type=99))
    client.call_async(SetParameters.Request(parameters=[unknown_type]))
    bench.until(lambda: "malformed request" in node.log)
    assert bench.change(("max_gap", 2.0))[0].successful


def test_setting_a_file_again_reads_it_again(bench, tmp_path):
    mask, calibration = str(tmp_path / "mask.png"), tmp_path / "color.yaml"
    marks = np.zeros(RIG.color.shape, np.uint8)
    cv2.imwrite(mask, marks)
    write_calibration(calibration, RIG.color)
    bench.start("node", *EXTRINSIC, "--mask", mask, "--color-info", calibration)
    heard, send = bench.listen(DEPTH, sensor_msgs.Image), bench.camera()
    infos = bench.listen("edgesr/depth/camera_info", sensor_msgs.CameraInfo)
    bench.until(lambda: heard and infos, send)
    assert pixels_of(heard[-1])[110, 80] == 2000

    marks[100:] = 255
    cv2.imwrite(mask, marks)
    write_calibration(calibration, Camera(160, 120, [150, 0, 80, 0, 150, 60, 0, 0, 1]))
    bench.change(("mask", mask), ("color_info", str(calibration)), meanwhile=send)
    bench.until(lambda: infos[-1].k[0] == 150 and pixels_of(heard[-1])[110, 80] == 0, send)
