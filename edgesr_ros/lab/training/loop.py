"""The training loop that every model shares: seeded, resumable, and judged on held-out scenes."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import torch

from edgesr_ros.core.networks.torch_runner import has_fast_bfloat16
from edgesr_ros.core.networks.torch_weights import read_tensors, save_weights, write_tensors
from edgesr_ros.core.runtime.heap import keep_freed_memory
from edgesr_ros.errors import InputError
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.training.muon import Muon
from edgesr_ros.lab.training.pool import ExamplePool

CHECKPOINT_EVERY = 500
LONGEST_WARM_UP = 100  # steps


class Task(Protocol):
    """What is particular to one model."""

    model: str  # the name that `load_weights` asks for
    network: torch.nn.Module
    weight_decay: float
    cooling: float  # the last share of the steps, over which the learning rate falls
    training: ExamplePool
    validation: ExamplePool

    def loss(self, batch: list[Any], device: torch.device) -> torch.Tensor: ...


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int

    def rate(self, step: int, cooling: float) -> float:
        """A short warm-up, then level, and at last a straight line down to nothing."""
        warm_up = min((step + 1) / min(0.01 * self.steps, LONGEST_WARM_UP), 1)
        return self.learning_rate * warm_up * min((1 - step / self.steps) / cooling, 1)


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    validation_loss: float | None  # at checkpoints only


def split_scenes(scenes: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    """Training and validation scenes: every tenth is held out."""
    if len(scenes) < 2:
        raise InputError("Training holds one scene out for validation; give at least two.")
    held_out = range(min(3, len(scenes) - 1), len(scenes), 10)
    return [s for i, s in enumerate(scenes) if i not in held_out], [scenes[i] for i in held_out]


def checkpoint_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def train(
    task: Task, schedule: Schedule, out: Path, record: dict[str, Any], device: torch.device
) -> Iterator[Progress]:
    """Trains, going on from a checkpoint beside `out` if there is one, and at last writes `out`."""
    keep_freed_memory()
    network = task.network.to(device)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = Muon(network, task.weight_decay)
    record = {**record, **asdict(schedule), "model": task.model}
    checkpoint = checkpoint_path(out)
    start = _resume(checkpoint, network, optimizer, record) if checkpoint.exists() else 0

    for step in range(start, schedule.steps):
        loss = _loss(task, task.training.batch(step), device)
        network.zero_grad()
        loss.backward()
        optimizer.step(schedule.rate(step, task.cooling))
        is_checkpoint = (step + 1) % CHECKPOINT_EVERY == 0
        if is_checkpoint:
            _save_checkpoint(checkpoint, network, optimizer, step + 1, record)
        yield Progress(
            step + 1, loss.item(), held_out_loss(task, device) if is_checkpoint else None
        )

    save_weights(
        network, task.model, out, {**record, "validation_loss": held_out_loss(task, device)}
    )
    checkpoint.unlink(missing_ok=True)


@torch.no_grad()
def held_out_loss(task: Task, device: torch.device) -> float:
    task.network.to(device)
    return _loss(task, task.validation.batch(0), device).item()


def _loss(task: Task, batch: list[Any], device: torch.device) -> torch.Tensor:
    with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
        return task.loss(batch, device)


def _save_checkpoint(
    path: Path,
    network: torch.nn.Module,
    optimizer: Muon,
    step: int,
    record: dict[str, Any],
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    tensors |= {f"momentum/{name}": tensor for name, tensor in optimizer.momenta.items()}
    write_tensors(path, tensors, {"step": str(step), "record": json.dumps(record)})


def _resume(path: Path, network: torch.nn.Module, optimizer: Muon, record: dict[str, Any]) -> int:
    tensors, header = read_tensors(path)
    if header.get("record") != json.dumps(record):
        raise InputError(
            f"{path} belongs to a run with other options or scenes; repeat that run's command, "
            "or delete the file to start afresh."
        )
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    for name, momentum in optimizer.momenta.items():
        momentum.copy_(tensors[f"momentum/{name}"])
    return int(header["step"])
