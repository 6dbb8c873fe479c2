"""Pairs of folders, their other outputs, and going on where a run was stopped."""

import os
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from analytic import photograph
from recordings import RIG, SCENE, assert_shows_scene, millimetres

from edgesr_ros import Rig, read_frames
from edgesr_ros.offline.loading import ImageFileReader

COLOR, DEPTH = photograph(SCENE, Rig(RIG.color, RIG.color.resized(40, 30), np.eye(4)))
NAMES = "a", "b.1", "more/c"
EXTRAS = "--edges", "edges", "--confidence", "out/confidence"


@pytest.fixture(autouse=True)
def folders(edgesr):
    for n, name in enumerate(NAMES):
        for path, pixels in (
            (f"rgb/{name}.jpg", COLOR),
            (f"depth/{name}.png", millimetres(DEPTH) + n),
        ):
            Path("in", path).parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(f"in/{path}", pixels)
    for kind, suffix in ("rgb", "jpg"), ("depth", "png"):
        lines = (f"1.{n} {kind}/{name}.{suffix}\n" for n, name in enumerate(NAMES))
        Path(f"in/{kind}.txt").write_text("".join(lines))


@pytest.fixture
def reads(monkeypatch):
    """The pairs that were read. The second sends a signal."""

    def read(self, *paths, read=ImageFileReader.read):
        seen.append(paths[0].stem)
        if len(seen) == 2:
            signal.raise_signal(signal.SIGTERM)
        return read(self, *paths)

    seen = []
    monkeypatch.setattr(ImageFileReader, "read", read)
    return seen


def files(folder):
    found = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_each_pair_gives_what_it_gives_alone(edgesr):
    for stray in "in/rgb/lonely.png", "in/rgb/._a.jpg", "in/depth/Thumbs.db":
        Path(stray).touch()
    printed = edgesr("upsample", "in/rgb", "in/depth", "out", *EXTRAS)
    assert "left out: 1, such as in/rgb/lonely.png" in printed
    assert files("edges").keys() == files("out/confidence").keys() == {f"{n}.png" for n in NAMES}
    edgesr("upsample", "in/rgb/b.1.jpg", "in/depth/b.1.png", "one.png", "--edges", "e.png")
    assert Path("one.png").read_bytes() == files("out")["b.1.png"]
    assert Path("e.png").read_bytes() == files("edges")["b.1.png"]
    assert_shows_scene(cv2.imread("out/a.png", -1) / 1000)


@pytest.mark.parametrize("inputs", [("in/rgb", "in/depth"), ("in",)], ids=["plain", "tum"])
def test_the_same_command_goes_on_where_it_was_stopped(edgesr, reads, inputs):
    printed = edgesr("upsample", *inputs, "out", *EXTRAS, fails=True)
    assert "2 finished frames are in out.partial" in printed and not Path("out").exists()
    assert "an earlier run had finished 2" in edgesr("upsample", *inputs, "out", *EXTRAS)
    assert reads[2:] == (["c"] if len(inputs) == 2 else ["a", "b.1", "c"])  # a stream's lead-in
    resumed = files("out"), files("edges")
    edgesr("upsample", *inputs, "out", *EXTRAS, "--overwrite")
    assert resumed == (files("out"), files("edges")) and len(files("edges")) == 3
    assert sorted(path.name for path in Path().iterdir()) == ["edges", "in", "out"]


def test_other_settings_start_afresh_and_leave_the_stopped_run(edgesr, reads):
    edgesr("upsample", "in/rgb", "in/depth", "out", fails=True)
    assert "earlier" not in edgesr("upsample", "in/rgb", "in/depth", "out", "--max-gap", 2)
    assert Path("out.partial/a.png").exists()


def test_a_bad_file_is_named_and_the_run_goes_on_once_it_is_mended(edgesr):
    content = (path := Path("in/depth/b.1.png")).read_bytes()
    path.write_bytes(content[:20])
    assert "b.1.png" in edgesr("upsample", "in/rgb", "in/depth", "out", fails=True)
    path.write_bytes(content)
    assert "had finished 1" in edgesr("upsample", "in/rgb", "in/depth", "out")


def test_inputs_that_have_changed_or_gone_leave_no_stale_output(edgesr, reads):
    edgesr("upsample", "in/rgb", "in/depth", "out", fails=True)
    Path("in/depth/a.png").unlink()
    cv2.imwrite("in/depth/b.1.png", 2 * millimetres(DEPTH))
    os.utime("in/depth/b.1.png", (1, 1))
    edgesr("upsample", "in/rgb", "in/depth", "out")
    assert files("out").keys() == {"b.1.png", "more/c.png"}
    assert_shows_scene(cv2.imread("out/b.1.png", -1) / 2000)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("in/rgb", "in/depth", "in/depth", "--overwrite"), "destroy the input"),
        (("in/rgb", "in/depth", "mine", "--overwrite"), "folder of other things"),
        (("in/rgb", "in/depth", "out", "--edges", "mine", "--overwrite"), "folder of other things"),
        (("in/rgb", "in/depth", "x/out", "--edges", "x"), "hold another output"),
        (("in", "out", "--edges", "out/depth"), "hold another output"),
        (("in/rgb", "mine", "out"), "name each pair alike"),
        (("in", "in/depth", "out"), "overlap"),
        (("in/rgb", "in/depth/a.png", "out"), "two files or two folders"),
    ],
)
def test_refusals(edgesr, arguments, cause):
    Path("mine").mkdir()
    Path("mine/holiday.png").touch()
    before = files(".")
    assert cause in edgesr("upsample", *arguments, fails=True)
    assert files(".") == before


def test_read_frames_reads_a_tum_folder(upsample):
    frames = list(read_frames("in"))
    assert [frame.stamp for frame in frames] == [1.0, 1.1, 1.2] and frames[0].rig is None
    assert_shows_scene(5 * upsample(*frames[0][:3]).depth)
