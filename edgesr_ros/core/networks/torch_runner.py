"""Runs a torch module on the chosen device: arrays in, arrays out."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.cuda_graphs import Replayed, capture
from edgesr_ros.core.networks.graph import Links
from edgesr_ros.core.runtime.forks import ForkSafeLock
from edgesr_ros.core.runtime.gpu import wants_gpu


def choose_device(name: str) -> torch.device:
    return torch.device("cuda" if wants_gpu(name) else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has the instructions; emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


class Device:
    """One upsampler's. On a GPU it has its own stream, so that other work there does not wait."""

    def __init__(self, name: str) -> None:
        self.place, self.lock = choose_device(name), ForkSafeLock()
        self.stream = torch.cuda.Stream(self.place) if self.place.type == "cuda" else None

    def dtype(self, precision: str) -> torch.dtype:
        if precision.startswith("float"):
            return getattr(torch, precision)
        if self.stream:
            return torch.float16
        return torch.bfloat16 if has_fast_bfloat16(self.place) else torch.float32

    def on_stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self.stream) if self.stream else nullcontext()

    def upload(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        # torch keeps pinned buffers for reuse, and knows when a copy has finished with one.
        return tensor.pin_memory().to(self.place, non_blocking=True) if self.stream else tensor

    def download(self, tensors: list[Tensor]) -> Callable[[], list[Array]]:
        """Begins the copies, which go to pinned buffers too. The result waits for them."""
        copies = [x.float().contiguous().to("cpu", non_blocking=True) for x in tensors]
        # A blocking event sleeps, where a stream would keep a core busy with its waiting.
        done = self.stream and self.stream.record_event(torch.cuda.Event(blocking=True))

        def wait() -> list[Array]:
            if done:
                done.synchronize()
            return [x.numpy() for x in copies]

        return wait


class Runner:
    """With `repeats`, frames mostly have the same shapes, so that a GPU can replay a graph."""

    def __init__(
        self, module: torch.nn.Module, device: Device, precision: str, *, repeats: bool = False
    ) -> None:
        self._device = device
        with device.lock, device.on_stream():
            module.eval().to(device.place, device.dtype(precision))
            module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._forward: Callable[..., list[Tensor]] = module
        if device.stream and repeats:
            self._forward = Replayed(module, capture)

    def __call__(
        self, arrays: Iterable[Array], links: Links | None = None
    ) -> Callable[[], list[Array]]:
        """Each array is on its way while the CPU makes the next."""
        device = self._device
        with device.lock, torch.no_grad(), device.on_stream():
            tensors = [device.upload(array) for array in arrays]
            tables = {name: device.upload(table) for name, table in (links or {}).items()}
            return device.download(self._forward(*tensors, **tables))
