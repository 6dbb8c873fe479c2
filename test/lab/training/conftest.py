import cv2
import numpy as np
import pytest
import torch
from skimage.data import stereo_motorcycle


@pytest.fixture(autouse=True)
def denormals_come_back():
    """`train --surfaces` flushes them for the rest of its process."""
    yield
    torch.set_flush_denormal(False)


@pytest.fixture(autouse=True)
def one_thread():
    """torch's threads spin while they wait, which is slow beside another test's process."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    folder, (left, right, disparity) = tmp_path_factory.mktemp("pairs"), stereo_motorcycle()
    for name, rows in ("a", np.s_[:250]), ("b", np.s_[250:]):
        (folder / name).mkdir()
        cv2.imwrite(str(folder / name / "color.png"), left[rows])
        cv2.imwrite(str(folder / name / "right.jpg"), right[rows])
        stored = np.nan_to_num(37 * disparity[rows], posinf=0).astype(np.uint16)
        cv2.imwrite(str(folder / name / "disparity.png"), stored)
    return folder
