"""The training loop that every model shares: seeded, resumable, and judged on held-out scenes."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from edgesr_ros.core.inference import has_fast_bfloat16
from edgesr_ros.core.weights import read_tensors, save_weights, write_tensors
from edgesr_ros.errors import InputError
from edgesr_ros.files.scenes import Scene

Batch = tuple[torch.Tensor, ...]
CHECKPOINT_EVERY = 500


class Task(Protocol):
    """What is particular to one model."""

    model: str  # the name that `load_weights` asks for
    network: torch.nn.Module

    def batch(self, step: int) -> Batch:
        """A function of the seed and the step alone, so that a resumed run sees the same data."""

    def validation_batches(self) -> list[Batch]: ...

    def loss(self, *batch: torch.Tensor) -> torch.Tensor: ...


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int

    def rate(self, step: int) -> float:
        """A short warm-up, then a cosine down to nothing."""
        warm_up = min((step + 1) / (0.02 * self.steps), 1)
        return self.learning_rate * warm_up * (1 + math.cos(math.pi * step / self.steps)) / 2


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    validation_loss: float | None  # at checkpoints only


def split_scenes(scenes: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    """Training and validation scenes: every tenth is held out."""
    if len(scenes) < 2:
        raise InputError("Training holds one scene out for validation; give at least two.")
    held_out = range(1, len(scenes), 10)
    return [s for i, s in enumerate(scenes) if i not in held_out], [scenes[i] for i in held_out]


def checkpoint_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def train(
    task: Task, schedule: Schedule, out: Path, record: dict[str, Any], device: torch.device
) -> Iterator[Progress]:
    """Trains, going on from a checkpoint beside `out` if there is one, and at last writes `out`."""
    network = task.network.to(device)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.01)
    record = {**record, **asdict(schedule), "model": task.model}
    checkpoint = checkpoint_path(out)
    start = _resume(checkpoint, network, optimizer, record) if checkpoint.exists() else 0
    validation = task.validation_batches()

    def loss_of(batch: Batch) -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            return task.loss(*(tensor.to(device) for tensor in batch))

    def validate() -> float:
        with torch.no_grad():
            return float(np.mean([loss_of(batch).item() for batch in validation]))

    for step in range(start, schedule.steps):
        optimizer.param_groups[0]["lr"] = schedule.rate(step)
        loss = loss_of(task.batch(step))
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        is_checkpoint = (step + 1) % CHECKPOINT_EVERY == 0
        if is_checkpoint:
            _save_checkpoint(checkpoint, network, optimizer, step + 1, record)
        yield Progress(step + 1, loss.item(), validate() if is_checkpoint else None)

    save_weights(network, task.model, out, {**record, "validation_loss": validate()})
    checkpoint.unlink(missing_ok=True)


def _save_checkpoint(
    path: Path,
    network: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    step: int,
    record: dict[str, Any],
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for name, parameter in network.named_parameters():
        tensors |= {f"{key}/{name}": value for key, value in optimizer.state[parameter].items()}
    write_tensors(path, tensors, {"step": str(step), "record": json.dumps(record)})


def _resume(
    path: Path, network: torch.nn.Module, optimizer: torch.optim.Optimizer, record: dict[str, Any]
) -> int:
    tensors, header = read_tensors(path)
    if header.get("record") != json.dumps(record):
        raise InputError(
            f"{path} belongs to a run with other options or scenes; repeat that run's command, "
            "or delete the file to start afresh."
        )
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    state = {
        index: {key: tensors[f"{key}/{name}"] for key in ("step", "exp_avg", "exp_avg_sq")}
        for index, (name, _) in enumerate(network.named_parameters())
    }
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return int(header["step"])
