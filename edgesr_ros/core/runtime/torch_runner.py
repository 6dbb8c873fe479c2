"""Runs a network on the chosen device: arrays in, an array out."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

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


class Device:
    """Where networks run. On a GPU it has its own stream, so other GPU work does not wait on it."""

    def __init__(self, name: str, precision: str) -> None:
        self.place = choose_device(name)
        self.stream = torch.cuda.Stream(self.place) if self.place.type == "cuda" else None
        self._dtype = torch.float32 if precision == "float32" else _fastest_dtype(self.place)
        self._lock = ForkSafeLock()

    def adopt(self, network: torch.nn.Module) -> torch.nn.Module:
        with torch.cuda.stream(self.stream) if self.stream else nullcontext():
            network = network.eval().to(self.place, self._dtype)
            return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @contextmanager
    def on_stream(self) -> Iterator[None]:
        """One caller at a time, as the stream and its graphs' buffers are shared."""
        stream = torch.cuda.stream(self.stream) if self.stream else nullcontext()
        with self._lock, torch.inference_mode(), stream:
            yield

    def upload(self, *arrays: Array) -> list[torch.Tensor]:
        tensors = [torch.from_numpy(array) for array in arrays]
        if not self.stream:
            return tensors
        # torch keeps pinned buffers for reuse, and knows when a copy has finished with one.
        return [tensor.pin_memory().to(self.place, non_blocking=True) for tensor in tensors]

    def download(self, *tensors: torch.Tensor) -> list[Array]:
        if not self.stream:
            return [tensor.numpy() for tensor in tensors]
        pinned = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
        self.stream.synchronize()
        # Copied, so that results which the caller keeps do not hold pinned memory.
        return [tensor.numpy().copy() for tensor in pinned]


class Runner:
    """A network on a device of its own."""

    def __init__(self, network: torch.nn.Module, device: str, precision: str) -> None:
        self._device = Device(device, precision)
        self._network = self._device.adopt(network)

    def __call__(self, *arrays: Array) -> Floats:
        with self._device.on_stream():
            return self._device.download(self._network(*self._device.upload(*arrays)).float())[0]
