"""Neither the input nor finished frames are lost, whatever is typed or signalled."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from recordings import RIG, read_bag, recording, write_bag, write_calibration

from edgesr_ros.bags import inputs, reader
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.files.output import abandoned_drafts, staged
from edgesr_ros.report.recording import RecordingLog

DEPTH = "/edgesr/depth/image_rect"
SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


@pytest.fixture(autouse=True)
def without_nohup():
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


def test_nothing_is_overwritten_unasked(edgesr):
    bag = write_bag(Path("in"), recording())
    for out in ("out", "in/sharp"):
        edgesr("replay", bag, out)
        assert "--overwrite" in edgesr("replay", bag, out, fails=True)
        edgesr("replay", bag, out, "--overwrite")
    Path("thesis").mkdir()
    Path("thesis/draft.tex").touch()
    assert "other things" in edgesr("replay", bag, "thesis", "--overwrite", fails=True)


@pytest.mark.parametrize(
    "arguments",
    [
        "in in",
        "in .",
        "in in/in.mcap",
        "in in/metadata.yaml",
        "in in/missing/../in.mcap",
        "in/metadata.yaml in/in.mcap",
        "in/in.mcap in/metadata.yaml",
        "in/in.mcap in",
        "in link/in.mcap",
        "link in/in.mcap",
        "in hard.mcap",
        "links in",
        "links links/metadata.yaml",
        "in color.yaml --color-info color.yaml",
        "in old --camera old/preset.yaml",
        "in out --report pages",
    ],
)
def test_no_output_replaces_an_input(edgesr, arguments):
    write_bag(Path("in"), recording(1))
    write_calibration(Path("color.yaml"), RIG.color)
    (write_bag(Path("old"), recording(1)) / "preset.yaml").write_text("max_gap: 2")
    Path("link").symlink_to("in")
    Path("hard.mcap").hardlink_to("in/in.mcap")
    for link in (Path("links/in.mcap"), Path("pages/report.html")):
        link.parent.mkdir()
        link.symlink_to("../in/in.mcap")
    assert "destroy the input" in edgesr("replay", *arguments.split(), "--overwrite", fails=True)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_keeps_the_finished_frames(edgesr, monkeypatch, number):
    monkeypatch.setattr(RecordingLog, "add", lambda *_: signal.raise_signal(number))
    assert "Interrupted" in edgesr("replay", write_bag(Path("in"), recording(9)), "out", fails=True)
    assert len(read_bag(Path("out.partial"))[DEPTH]) == 1


def test_nohup_is_respected(edgesr, monkeypatch):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    monkeypatch.setattr(RecordingLog, "add", _and_signal(RecordingLog.add, signal.SIGHUP))
    assert "Wrote 3 frames" in edgesr("replay", write_bag(Path("in"), recording()), "out")


def _and_signal(function, number):
    return lambda *arguments: signal.raise_signal(number) or function(*arguments)


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize(("module", "step"), [(reader, "open_storage"), (inputs, "choose_inputs")])
def test_an_early_signal_leaves_nothing(edgesr, monkeypatch, number, module, step):
    monkeypatch.setattr(module, step, _and_signal(getattr(module, step), number))
    printed = edgesr("replay", write_bag(Path("in"), recording()), "out", fails=True)
    assert printed.strip() in ("Aborted!", "Error: Interrupted.")
    assert [path.name for path in Path().iterdir()] == ["in"]


KILLED_AT_FRAME_20 = """
import os
from edgesr_ros.cli import main
from edgesr_ros.report.recording import RecordingLog
frames = []
RecordingLog.add = lambda *_: frames.append(1) or len(frames) < 20 or os.kill(os.getpid(), 9)
main(["replay", "in", "out"])
"""


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_killed_replay_leaves_its_frames_in_sight(edgesr, storage):
    write_bag(Path("in"), recording(22), storage)
    assert subprocess.run([sys.executable, "-c", KILLED_AT_FRAME_20], check=False).returncode == -9
    (draft,) = Path().glob("out.unfinished-*/out")
    assert str(draft) in edgesr("replay", "in", "out")
    with open_bag(draft) as bag:
        assert len(list(bag.records([DEPTH]))) >= 14  # all but those of MCAP's open chunk


def test_a_running_draft_is_not_abandoned(tmp_path):
    with staged(tmp_path / "out[1]") as draft:
        draft.mkdir()
        assert not abandoned_drafts(tmp_path / "out[1]")
    assert [path.name for path in tmp_path.iterdir()] == ["out[1]"]
