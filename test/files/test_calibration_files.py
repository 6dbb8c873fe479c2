"""Each writer's layout, around the numbers of one camera."""

import gzip
import os
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from edgesr_ros import Camera, InputError, Rig
from edgesr_ros.files.calibration import read_calibration
from edgesr_ros.messages.overrides import RigOverrides
from edgesr_ros.settings import RigSettings

K, D = [500.5, 0.0, 321.25, 0.0, 501.5, 238.75, 0.0, 0.0, 1.0], [0.125, -0.25, 1e-3, -2e-5, 0.0]
CAMERA = Camera(640, 480, K, D)
OTHER = CAMERA.rectified().resized(320, 240)
R, P = np.eye(3).ravel().tolist(), np.pad(CAMERA.k, ((0, 0), (0, 1))).ravel().tolist()


def opencv(suffix=".yaml", flags=0, **fields):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY | flags)
    storage.writeComment("flags: +fix_k4")
    for name, value in fields.items():
        storage.write(name, value)
    return storage.releaseAndGetString()


def sample(suffix=".yaml", **more):
    sizes = {"calibration_time": "Mon 12:00", "image_width": 640, "image_height": 480}
    terms = np.array(D[: 4 if more else 5])
    return opencv(suffix, **sizes, camera_matrix=CAMERA.k, distortion_coefficients=terms, **more)


def headed(text, head):
    return re.sub(r"%YAML.*\n(---\n)?", head, text)


def kinect2():
    matrices = {"cameraMatrix": CAMERA.k, "distortionCoefficients": np.array([D])}
    return headed(opencv(**matrices, rotation=np.eye(3), projection=np.eye(4)), "%YAML:1.0\n")


def echo(sec=1, names="dkrp", flow=False, k=K):
    message = {
        "header": {"stamp": {"sec": sec, "nanosec": 5}, "frame_id": "camera"},
        "height": 480, "width": 640, "distortion_model": "plumb_bob",
        **dict(zip(names, (D, k, R, P), strict=True)), "binning_x": 0, "binning_y": 0,
        "roi": {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False},
    }  # fmt: skip
    return yaml.safe_dump(message, sort_keys=False, default_flow_style=flow) + "---\n"


def kalibr(*cameras, model="pinhole"):
    chain = {
        f"cam{n}": {
            "cam_overlaps": [], "camera_model": model, "distortion_model": "radtan",
            "distortion_coeffs": np.pad(camera.d, (0, 4 - camera.d.size)).tolist(),
            "intrinsics": camera.k.ravel()[[0, 4, 2, 5]].tolist(),
            "resolution": [camera.width, camera.height], "rostopic": f"/cam{n}/image_raw",
        }
        for n, camera in enumerate(cameras)
    }  # fmt: skip
    return yaml.safe_dump(chain, default_flow_style=None)


def typed(d=D, k=K):
    return (
        f"image_width: 640\nimage_height: 480\ncamera_matrix:\n  rows: 3\n  cols: 3\n  data: {k}\n"
        f"distortion_coefficients:\n  rows: 1\n  cols: 5\n  data: {d}\n"
    )


def base64(suffix):
    matrices = {"camera_matrix": CAMERA.k, "distortion_coefficients": np.array([D])}
    return opencv(suffix, cv2.FILE_STORAGE_BASE64, image_width=640, image_height=480, **matrices)


def named(suffix, name):
    matrices = {"camera_matrix": CAMERA.k, "distortion_coefficients": np.array([D])}
    return opencv(suffix, camera_name=name, image_width=640, image_height=480, **matrices)


def ost(d=D):
    def rows(values, count):
        return "\n".join(" ".join(f"{x:f}" for x in row) for row in np.reshape(values, (count, -1)))

    return (
        "# oST version 5.0 parameters\n\n\n[image]\n\nwidth\n640\n\nheight\n480\n\n"
        f"[narrow_stereo]\n\ncamera matrix\n{rows(K, 3)}\n\ndistortion\n{rows(d, 1)}\n\n"
        f"rectification\n{rows(R, 3)}\n\nprojection\n{rows(P, 3)}\n\n"
    )


def color_camera(path, shape=CAMERA.shape):
    overrides = RigOverrides(RigSettings(color_info=str(path)))
    return overrides.place(Rig(OTHER, OTHER, np.eye(4)), shape, OTHER.shape).rig.color


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "c.yaml").write_text(text)
        return tmp_path / "c.yaml"

    return save


FILES = {
    "ros": typed(),
    "ros without spaces": typed().replace(", ", ","),
    "opencv": sample(),
    "opencv 2": headed(sample(), "%YAML:1.0\n"),
    "opencv 4": headed(sample(), "%YAML:1.0\n---\n"),
    "opencv xml": sample(".xml"),
    "opencv json": sample(".json"),
    **{f"opencv base64 {suffix}": base64(suffix) for suffix in (".yaml", ".xml", ".json")},
    **{f"opencv apostrophe {suffix}": named(suffix, "Bob's") for suffix in (".yaml", ".json")},
    "opencv base64 with a 64-bit integer": base64(".yaml") + "stamp: 1700000000123456789\n",
    # cv2.FileStorage refuses or misreads each of these edits.
    "opencv with a date": sample() + "date: 2024-01-02\n",
    "opencv with an empty value": sample().replace("image_width", "note:\nimage_width"),
    "opencv with a quoted key": sample().replace("image_width", '"image_width"'),
    "opencv with a leading zero": sample().replace("640", "0640"),
    "opencv xml with a serial": sample(".xml").replace("<image_w", "<serial>1A</serial><image_w"),
    "ost": ost(),
    "ost from windows": ost().replace("\n", "\r\n"),
    "kinect2": kinect2(),
    "echo": echo(),
    "echo of several": echo(1) + echo(2),
    "echo cut short": echo(1) + echo(2)[:150],
    "ros 1 echo": echo(names="DKRP", flow=None),
    "kalibr": kalibr(CAMERA),
    "kalibr by size": kalibr(OTHER, CAMERA),
}


@pytest.mark.parametrize("name", FILES)
def test_every_writer_gives_the_same_camera(saved, name):
    assert color_camera(saved(FILES[name])) == CAMERA


@pytest.mark.parametrize("name", ["opencv", "opencv base64 .xml"])
def test_a_gzipped_file(tmp_path, name):
    (path := tmp_path / "c.gz").write_bytes(packed := gzip.compress(FILES[name].encode()))
    assert color_camera(path) == CAMERA
    for content, cause in (packed[:-20], "Cannot unpack"), (gzip.compress(bytes(10**8)), "1 MB"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            color_camera(path)


def test_rtabmaps_file_of_a_rectified_camera_has_no_distortion(saved):
    text = "%YAML:1.0\n---\ncamera_name: rgb\n" + typed().partition("distortion")[0]
    assert color_camera(saved(text)) == CAMERA.rectified()


def test_four_terms_in_ost_txt_are_a_fisheyes(saved):
    assert color_camera(saved(ost([0.1, -0.02, 0.001, 0.001]))).model == "equidistant"


def test_opencvs_fisheye_flag(saved):
    assert color_camera(saved(sample(fisheye_model=1))).model == "equidistant"


@pytest.mark.parametrize("shape", [(240, 320), (720, 1280), (480, 848)])
def test_a_file_without_a_size_must_fit_the_image(saved, shape):
    with pytest.raises(InputError, match="add image_width and image_height"):
        color_camera(saved(kinect2()), shape)


def test_one_of_kalibrs_cameras_is_chosen_by_topic_or_by_name(saved):
    path = saved(kalibr(CAMERA.rectified(), CAMERA))
    with pytest.raises(InputError, match=r"c\.yaml#cam0"):
        color_camera(path)
    assert color_camera(f"{path}#cam1") == CAMERA
    file = RigOverrides(RigSettings(color_info=str(path))).files[0]
    assert file.info(CAMERA.shape, "/cam1/image_raw/compressed").d[0] == D[0]
    with pytest.raises(InputError, match="choose cam0 or cam1"):
        color_camera(f"{path}#cam2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (typed("[0,125, -0,25, 0,001, 0, 0]"), "decimal points"),  # eight terms, a usual count
        (typed("[0,125,0,0,0]"), "decimal points"),
        (typed("[0.125, -0.25, 0,0, 0.001, 0.02]"), "decimal points"),
        (typed("[0.125, -2,5e-1, 0, 0]"), "decimal points"),
        (typed("[0,125; -0,25; 0; 0; 0]"), "decimal points"),
        (typed("[0, 125, -0, 25, 0, 0, 1]"), "decimal points"),
        (typed(k="[500,5, 0, 321, 0, 501, 238, 0, 0, 1]"), "10 numbers .* decimal points"),
        (echo().replace("0.125", "0,125"), "decimal points"),
        (sample().replace("0.125", "0,125"), "decimal points"),
        (sample() + "image_width: 320\n", "duplicate key"),
        pytest.param(base64(".yaml") + "a: " + "[" * 200_000, "not valid YAML", id="deep"),
        (kalibr(CAMERA).replace("0.125", "0,125"), "decimal points"),
        (typed("[39, -99, 103, 39, -99]"), "c.yaml: The colour calibration is implausible"),
        (echo() + echo(k=[600, *K[1:]]), "differ"),
        (kalibr(CAMERA, model="omni"), "pinhole-radtan"),
        (typed().replace("distortion_coefficients", "distorsion"), "lacks distortion_coefficients"),
        (ost().replace(".", ","), "decimal points"),
        (ost() + ost([0] * 5), "differ"),
        (base64(".yaml")[:-40] + "!", "c.yaml"),
        (opencv(depthShift=-13.4), "lacks camera_matrix"),
        (typed().replace("640", "640.5"), "whole number"),
        ("date: 2024-13-45", "not valid YAML"),
        ("k: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("<opencv_storage>", "not valid XML"),
        ("---\n", "no `name: value`"),
    ],
)
def test_a_bad_file_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        color_camera(saved(text))


def test_more_terms_than_stated_are_kept_if_they_make_a_model(saved):
    assert len(read_calibration(str(saved(typed([*D, 0.1, 0.2, 0.3]))))[0].info.d) == 8


@pytest.mark.parametrize(
    "path", ["~calib/color.yaml", "a\0b", "~a\0b", "\ud800", "x" * 5000, ".", "pipe", os.devnull],
    ids=lambda path: ascii(path[:20]),
)  # fmt: skip
def test_a_path_to_no_ordinary_file_is_refused(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    os.mkfifo(Path("pipe"))
    with pytest.raises(InputError, match=r"check the path|ordinary file"):
        read_calibration(path)
