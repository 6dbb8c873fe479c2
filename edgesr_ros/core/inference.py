"""Runs a network on the chosen device: arrays in, an array out."""

from contextlib import AbstractContextManager, nullcontext

import torch

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "device is 'cuda', but torch finds no GPU; install a CUDA build of torch and the "
            "driver, or set device to 'auto'."
        )
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has the instructions; emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


class Runner:
    """Owns a network. On a GPU it has its own stream, so other GPU work does not wait on it."""

    def __init__(self, network: torch.nn.Module, device: str) -> None:
        self.device = choose_device(device)
        self.dtype = torch.bfloat16 if has_fast_bfloat16(self.device) else torch.float32
        self.stream = torch.cuda.Stream(self.device) if self.device.type == "cuda" else None
        with self._on_stream():
            self.network = network.eval().to(self.device, self.dtype)
            self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, *arrays: Array) -> Floats:
        with torch.inference_mode(), self._on_stream():
            inputs = [torch.from_numpy(array).to(self.device) for array in arrays]
            # The copy to the host waits for this stream.
            return self.network(*inputs).float().cpu().numpy()

    def _on_stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self.stream) if self.stream else nullcontext()
