import json
import pickle

import pytest

from edgesr_ros import InputError, Upsampler
from edgesr_ros.core.networks.torch_weights import read_tensors
from edgesr_ros.core.networks.weight_files import SHIPPED

TOF = SHIPPED / "fast_tof.safetensors"


def test_shipped_weights_are_small_and_say_how_they_were_made():
    paths = list(SHIPPED.glob("*.safetensors"))
    assert len(paths) == 10 and sum(path.stat().st_size for path in paths) < 15e6
    for path in paths:
        record = json.loads(read_tensors(path)[1]["record"])
        assert record["command"].startswith("edgesr train")
        assert not {"art", "books", "dolls", "laundry", "moebius", "reindeer"} & {
            *record["training_scenes"],
            *record["validation_scenes"],
        }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda good: good[:-1000], "Cannot read"),
        (lambda good: good[:-1] + bytes([good[-1] ^ 1]), "damaged"),
        (lambda good: good.replace(b'"edgesr_format":"1"', b'"edgesr_format":"2"'), "upgrade"),
        (lambda good: pickle.dumps({}), "Cannot read"),
        (lambda good: (SHIPPED / "paper_x4.safetensors").read_bytes(), "needs fast_tof"),
    ],
)
def test_wrong_weights_are_refused_by_name(tmp_path, content, cause):
    path = tmp_path / "mine.safetensors"
    path.write_bytes(content(TOF.read_bytes()))
    with pytest.raises(InputError, match=cause) as error:
        Upsampler(weights=path)
    assert str(path) in str(error.value)


def test_paper_method_refuses_the_fast_methods_weights():
    with pytest.raises(InputError, match="not for the paper method"):
        Upsampler(method="paper", weights=TOF)
