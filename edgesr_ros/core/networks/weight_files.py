"""Weights files: safetensors, which holds numbers and text alone, so loading runs no code."""

import hashlib
import os
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from edgesr_ros.core.arrays import Array
from edgesr_ros.errors import InputError

FORMAT_VERSION = "1"
SHIPPED = Path(__file__).parents[2] / "weights"

Weights = dict[str, Array]


def shipped_path(model: str) -> Path:
    return SHIPPED / f"{model}.safetensors"


def read_weights(model: str, path: str | Path = "") -> Weights:
    """For a model such as `fast_tof` or `paper_x4`; no path means the shipped."""
    weights, header = read_arrays(path or shipped_path(model))
    if header.get("model") != model:
        raise InputError(
            f"{path} holds weights for {header.get('model')}, but this needs {model}; "
            "choose the method, sensor and ratio that they were trained for."
        )
    return weights


def path_for(model: str, path: str) -> str:
    """The user's file if it is for this model. Else no path, which means the shipped weights."""
    return path if path and read_arrays(path)[1].get("model") == model else ""


def wrong_shapes(path: str | Path) -> InputError:
    return InputError(f"{path} does not fit this network; check the method and the factor.")


def read_arrays(path: str | Path) -> tuple[Weights, dict[str, str]]:
    """The arrays and the header."""
    # Path.expanduser would raise for an unknown user, as in ~weights/mine.
    file_name = os.path.expanduser(path)  # noqa: PTH111
    try:
        if not Path(file_name).is_file():  # a pipe would block for ever
            raise FileNotFoundError("no such file")
        with safe_open(file_name, framework="np") as file:
            header = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, TypeError, ValueError, AttributeError, SafetensorError) as error:
        raise InputError(
            f"Cannot read the weights in {path} ({error}); give a file made by `edgesr train`."
        ) from error
    if header.get("edgesr_format") != FORMAT_VERSION:
        raise InputError(
            f"{path} is not in edgesr's weights format {FORMAT_VERSION}; give a file made by "
            "`edgesr train`, or upgrade edgesr_ros if a newer release made it."
        )
    if header.get("sha256") != _digest(arrays):
        raise InputError(f"The weights in {path} are damaged; copy or train them again.")
    return arrays, header


def write_arrays(path: Path, arrays: Weights, header: dict[str, str]) -> None:
    """Replaces the file in one step, so that an interruption leaves the old one whole."""
    header = {**header, "edgesr_format": FORMAT_VERSION, "sha256": _digest(arrays)}
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(save(arrays, header))
    partial.replace(path)


def _digest(arrays: Weights) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()
