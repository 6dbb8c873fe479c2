import cv2
import numpy as np
import pytest
import torch

from edgesr_ros import Camera, InputError, Upsampler
from edgesr_ros.core.methods.surfaces.grid import W
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.simulation.rooms import random_room
from edgesr_ros.lab.simulation.scans import FurnishedRoom, Prop, read_scans
from edgesr_ros.lab.training import loop, surfaces
from edgesr_ros.lab.training.surface_cameras import KINDS
from edgesr_ros.lab.training.surfaces import TRUTH, SurfaceTask


@pytest.fixture(scope="module")
def task(pairs):
    torch.manual_seed(0)
    return SurfaceTask(*loop.split_scenes(read_scenes(pairs)), seed=0)


@pytest.fixture
def models(tmp_path):
    """One square of 0.2 m, red where its v is high and blue where it is low."""
    pytest.importorskip("embreex")
    (place := tmp_path / "models" / "card").mkdir(parents=True)
    corners, triangles = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), [[0, 1, 2], [0, 2, 3]]
    vertices = np.pad(0.2 * corners, ((0, 0), (0, 1)))
    np.savez(place / "mesh.npz", vertices=vertices, triangles=triangles, uvs=corners[triangles])
    texture = np.repeat(np.array([[[0, 0, 250]] * 32, [[250, 0, 0]] * 32], np.uint8), 16, axis=0)
    cv2.imwrite(str(place / "texture.jpg"), texture)
    return place.parent


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_camera_scatters_about_its_truth(pairs, kind):
    make = surfaces.example_maker(read_scenes(pairs), [], [])
    w, truth = np.hstack([make(np.random.default_rng(n), kind) for n in range(2)])[[W, TRUTH]]
    errors = w[w * truth > 0] / truth[w * truth > 0] - 1
    assert abs(np.median(errors)) < 1e-3
    assert 1e-5 < np.median(np.abs(errors)) < 0.03


def test_the_network_learns_a_batch(task):
    batch, optimizer, losses = (
        task.training.batch(0),
        torch.optim.Adam(task.network.parameters()),
        [],
    )
    for _ in range(12):
        optimizer.zero_grad()
        losses.append(task.loss(batch, torch.device("cpu")))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.9 * losses[0]
    assert all(parameter.grad.any() for parameter in task.network.parameters())


def test_a_scan_is_rendered_at_its_place_with_its_texture(models):
    room = random_room([np.zeros((64, 64, 3), np.uint8)], np.random.default_rng(0), things=0)
    card = Prop(read_scans(models)[0], np.array([0, 0, 0.8]), np.eye(3), scale=2)
    camera = Camera(100, 100, [100, 0, 49.5, 0, 100, 49.5, 0, 0, 1])
    color, depth = FurnishedRoom(room, [card]).render(camera, np.eye(4))
    assert depth[26:74, 26:74] == pytest.approx(0.8, abs=1e-5) and depth[20, 50] > 1
    assert (color[35, 50].argmax(), color[65, 50].argmax()) == (2, 0)


def test_a_damaged_model_is_named(models):
    (models / "card" / "mesh.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match="card"):
        read_scans(models)


def test_trained_weights_take_the_shipped_ones_place(edgesr, pairs, models, upsample, monkeypatch):
    monkeypatch.setattr(surfaces, "HELD_OUT_EXAMPLES", 3)
    monkeypatch.setattr(torch, "set_flush_denormal", bool)  # it would outlast this test
    options = "--surfaces", "--models", models, "--textures", models / "card"
    edgesr("train", pairs, "mine", *options, "--start-from", "shipped", "--steps", 2)
    frame = np.zeros((120, 120), np.uint8), np.random.default_rng(0).normal(2, 0.02, (60, 60))
    mine, shipped = Upsampler(weights="mine")(*frame).depth, upsample(*frame).depth
    assert 0 < np.abs(mine - shipped).mean() < 0.002


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        (("--surfaces", "--repair"), "one at a time"),
        (("--surfaces", "--method", "paper"), "leave those two out"),
        (("--models", "."), "serve --surfaces"),
        (("--surfaces", "--models", "."), "holds no models"),
        (("--surfaces", "--textures", "."), "holds no images"),
    ],
)
def test_options_that_do_not_fit_are_refused(edgesr, pairs, options, cure):
    assert cure in edgesr("train", pairs, "mine", *options, fails=True)
