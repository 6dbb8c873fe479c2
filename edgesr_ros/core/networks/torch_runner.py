"""Runs a network on the chosen device: arrays in, arrays out."""

from contextlib import AbstractContextManager, nullcontext

import torch

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.forks import ForkSafeLock
from edgesr_ros.core.runtime.gpu import wants_gpu


def choose_device(name: str) -> torch.device:
    return torch.device("cuda" if wants_gpu(name) else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has the instructions; emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32


class Runner:
    """On a GPU it has its own stream, so that other work there does not wait on it."""

    def __init__(self, network: torch.nn.Module, device: str, precision: str) -> None:
        self._place, self._lock = choose_device(device), ForkSafeLock()
        self._stream = torch.cuda.Stream(self._place) if self._place.type == "cuda" else None
        dtype = torch.float32 if precision == "float32" else _fastest_dtype(self._place)
        with self._on_stream():
            self._network = network.eval().to(self._place, dtype)
            self._network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, *arrays: Array, **named: Array) -> list[Floats]:
        with self._lock, torch.inference_mode(), self._on_stream():
            tensors = {name: self._upload(array) for name, array in named.items()}
            outputs = self._network(*map(self._upload, arrays), **tensors)
            outputs = [x.float().contiguous().to("cpu", non_blocking=True) for x in outputs]
            if not self._stream:
                return [x.numpy() for x in outputs]
            self._stream.synchronize()
            # Copied, so that results which the caller keeps do not hold pinned memory.
            return [x.numpy().copy() for x in outputs]

    def _on_stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self._stream) if self._stream else nullcontext()

    def _upload(self, array: Array) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        # torch keeps pinned buffers for reuse, and knows when a copy has finished with one.
        return tensor.pin_memory().to(self._place, non_blocking=True) if self._stream else tensor
