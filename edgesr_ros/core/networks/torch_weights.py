"""Weights files to and from torch."""

import json
from pathlib import Path
from typing import Any

import torch

from edgesr_ros.core.networks.weight_files import (
    Weights,
    read_arrays,
    read_weights,
    write_arrays,
    wrong_shapes,
)


def load_weights(network: torch.nn.Module, model: str, path: str | Path = "") -> None:
    """Fills `network` for a model such as `fast_tof` or `paper_x4`; no path means the shipped."""
    try:
        network.load_state_dict(as_tensors(read_weights(model, path)))
    except RuntimeError as error:
        raise wrong_shapes(path) from error


def save_weights(network: torch.nn.Module, model: str, path: Path, record: dict[str, Any]) -> None:
    """`record` says how the weights were made, and travels in the file's header."""
    write_tensors(path, network.state_dict(), {"model": model, "record": json.dumps(record)})


def read_tensors(path: str | Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    arrays, header = read_arrays(path)
    return as_tensors(arrays), header


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], header: dict[str, str]) -> None:
    write_arrays(path, as_arrays(tensors), header)


def as_tensors(arrays: Weights) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def as_arrays(tensors: dict[str, torch.Tensor]) -> Weights:
    return {name: tensor.detach().cpu().contiguous().numpy() for name, tensor in tensors.items()}
