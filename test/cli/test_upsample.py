import resource
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from analytic import photograph
from photographs import motorcycle
from recordings import RIG, SCENE, assert_shows_scene, millimetres, pose, write_calibration

from edgesr_ros import InputError
from edgesr_ros.files.calibration import read_calibration
from edgesr_ros.files.output import write_file
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.offline.loading import ImageFileReader


@pytest.fixture
def calibration(edgesr):
    color, depth = photograph(SCENE, RIG)
    cv2.imwrite("color.png", color[..., ::-1])
    cv2.imwrite("depth.png", millimetres(depth))
    return [
        *("--color-info", write_calibration(Path("color.yaml"), RIG.color)),
        *("--depth-info", write_calibration(Path("depth.yaml"), RIG.depth)),
        *("--extrinsic", *pose(RIG.depth_to_color)),
    ]


@pytest.mark.parametrize(("out", "unit"), [("out.png", 0.001), ("out.tiff", 1), ("out.npy", 1)])
def test_calibrated_images(edgesr, calibration, out, unit):
    edgesr("upsample", "color.png", "depth.png", out, "--edges", "edges.png", *calibration)
    assert_shows_scene((np.load(out) if "npy" in out else cv2.imread(out, -1)) * unit)
    assert set(np.unique(cv2.imread("edges.png", -1))) == {0, 255}
    assert "--overwrite" in edgesr("upsample", "color.png", "depth.png", out, fails=True)


def test_points_as_ply(edgesr, calibration):
    edgesr("upsample", "color.png", "depth.png", "out.ply", *calibration)
    header, body = Path("out.ply").read_bytes().split(b"end_header\n")
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    box = vertices[vertices["xyz"][:, 2] < 1.5]
    assert f"element vertex {len(vertices)}\n".encode() in header
    assert box["xyz"].max(axis=0) == pytest.approx([0.15, 0.1, 1], abs=0.02)
    assert np.median(box["rgb"], axis=0).tolist() == [210, 70, 40]


def test_without_calibration_the_unit_is_kept(edgesr, calibration):
    cv2.imwrite("flat.png", np.full((30, 40), 12345, np.uint16))
    edgesr("upsample", "color.png", "flat.png", "out.png")
    assert np.array_equal(cv2.imread("out.png", -1), np.full((120, 160), 12345))


def test_bad_files_are_refused(edgesr, calibration):
    cv2.imwrite("view.png", np.full(RIG.depth.shape, 99, np.uint8))
    for arguments, cause in [
        (["color.png", "view.png", "out.png", *calibration], "8-bit"),
        (["depth.png", "color.png", "out.png"], "several channels"),
        (["color.png", "missing.png", "out.png"], "missing.png"),
        (["color.png", "depth.png", "out.jpg"], "cannot hold depth"),
        (["color.png", "depth.png", "out.png", *calibration[:4]], "give --extrinsic"),
        (["color.png", "depth.png", "depth.png", "--overwrite"], "destroy the input"),
        (["color.png", "depth.png", "view.png", "--mask", "view.png", "--overwrite"], "destroy"),
    ]:
        assert cause in edgesr("upsample", *arguments, fails=True)
    assert not list(Path().glob("*out*"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_calibration_as_people_type_it(tmp_path, encoding):
    text = (
        "image_width: 640\r\nimage_height: 480\r\n"
        "camera_matrix:\r\n  data: [5e2, 0, 320., 0, 500, 240, 0, 0, 1]\r\n"
        "distortion_coefficients:\r\n  data: [1e-3, 0, 0, 0, 0]\r\n"
    )
    (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
    info = read_calibration(str(tmp_path / "c.yaml"))[0].info
    assert (info.k[0], info.k[2], info.d[0]) == (500, 320, 0.001)


def test_a_tum_folder_becomes_another(edgesr):
    Path("in").mkdir()
    cv2.imwrite("in/c.jpg", np.full((48, 64, 3), 90, np.uint8))
    cv2.imwrite("in/d.png", np.full((12, 16), 7501, np.uint16))
    Path("in/rgb.txt").write_bytes(
        b"\xef\xbb\xbf# colour\r\n1.10 c.jpg\r\n\r\n1.00 c.jpg\r\n9.0 c.jpg"
    )
    Path("in/depth.txt").write_text("1.01\td.png\n1.11 d.png\n")
    Path("in/groundtruth.txt").write_text("1.0 0 0 0 0 0 0 1\n")
    assert "Wrote 2 frames" in edgesr("upsample", "in", "out")
    assert (
        Path("out/associations.txt").read_text().splitlines()[0]
        == "1.00 rgb/1.00.jpg 1.01 depth/1.01.png"
    )
    assert np.array_equal(cv2.imread("out/depth/1.11.png", -1), np.full((48, 64), 7501))
    assert Path("out/groundtruth.txt").exists()
    Path("in/depth.txt").write_text("1,01 d.png\n")
    assert "Line 1 of" in edgesr("upsample", "in", "again", fails=True)


@pytest.mark.parametrize(("degrees", "text"), [(1, "is off by"), (6, "In 4 of 4 frames")])
def test_a_wrong_calibration_is_told(edgesr, degrees, text):
    shot = motorcycle()
    Path("in").mkdir()
    cv2.imwrite("in/c.png", shot.color[..., ::-1])
    cv2.imwrite("in/d.png", millimetres(np.nan_to_num(shot.depth)) * 5)
    for name in ("rgb", "depth"):
        image = "c.png" if name == "rgb" else "d.png"
        Path(f"in/{name}.txt").write_text("".join(f"1.{n} {image}\n" for n in range(4)))
    wrong = rigid_transform((0, degrees, 0), (0, 0, 0)) @ shot.rig.depth_to_color
    calibration = [
        *("--color-info", write_calibration(Path("color.yaml"), shot.rig.color)),
        *("--depth-info", write_calibration(Path("depth.yaml"), shot.rig.depth)),
        *("--extrinsic", *pose(wrong), "--depth-unit", 0.0002),
    ]
    assert text in edgesr("upsample", "in", "out", *calibration)
    said = edgesr("upsample", "in/c.png", "in/d.png", "out.png", *calibration)
    assert ("too far apart" in said) == (degrees == 6)


def test_what_a_killed_run_left_is_named(edgesr, calibration):
    Path("out.png.unfinished-x").mkdir()
    Path("out.png.unfinished-x/out.png").touch()
    assert "delete out.png.unfinished-x" in edgesr("upsample", "color.png", "depth.png", "out.png")


def tum_folder(lines):
    Path("in").mkdir()
    cv2.imwrite("in/c.jpg", np.full((48, 64, 3), 90, np.uint8))
    cv2.imwrite("in/d.png", np.full((12, 16), 7501, np.uint16))
    for name, file in ("rgb", "c.jpg"), ("depth", "d.png"):
        Path(f"in/{name}.txt").write_text("\n".join(line.format(file) for line in lines))


def test_tum_lists_may_have_exponents_and_comments(edgesr):
    tum_folder(["1.3e+09 {}", "1.300000000500000000e+09 {}  # moved", "1300000001.0 {} #"])
    edgesr("upsample", "in", "out")
    stamps = [float(path.stem) for path in sorted(Path("out/depth").iterdir())]
    assert sorted(stamps) == [1.3e9, 1.3e9 + 0.5, 1.3e9 + 1]


def test_sigterm_keeps_a_folders_finished_frames(edgesr, monkeypatch):
    def read(self, *paths, read=ImageFileReader.read):
        signal.raise_signal(signal.SIGTERM)
        return read(self, *paths)

    tum_folder(["1.0 {}", "1.1 {}"])
    monkeypatch.setattr(ImageFileReader, "read", read)
    assert "1 finished frames are in out.partial" in edgesr("upsample", "in", "out", fails=True)
    assert len(Path("out.partial/associations.txt").read_text().splitlines()) == 1


def test_a_full_disk_names_the_output(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"Cannot write .*report\.json.*free space"):
            write_file(tmp_path / "report.json", bytes(2000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
