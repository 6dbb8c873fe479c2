"""`edgesr compile`."""

import struct
import warnings
from itertools import product
from typing import Any

import click

from edgesr_ros.cli.options import setting_options
from edgesr_ros.errors import InputError
from edgesr_ros.settings import SPECS

_RVL_OF_ONE_HOLE = struct.pack("<12x3I", 1, 1, 1 << 28)


@click.command()
@setting_options("device")
def compile(**settings: Any) -> None:
    """Compile every kernel now, as when building an image, so that no start has to."""
    from edgesr_ros.core.runtime.cache import CacheWarning
    from edgesr_ros.core.runtime.progress import PROGRESS

    with warnings.catch_warnings():
        warnings.simplefilter("error", CacheWarning)
        try:
            _call_every_kernel(settings)
        except CacheWarning as warning:
            raise InputError(str(warning)) from warning
    click.echo(f"The kernels are ready; {PROGRESS.compiled} had to be compiled.")


def _call_every_kernel(settings: dict[str, Any]) -> None:
    import numpy as np

    from edgesr_ros.files.images import to_counts
    from edgesr_ros.messages.compressed_depth import decode_compressed_depth
    from edgesr_ros.messages.deskew import warm_up_deskewing
    from edgesr_ros.upsampler import Upsampler

    fast = product(SPECS["sensor"].choices, SPECS["precision"].choices)
    variants = [{"sensor": sensor, "precision": precision} for sensor, precision in fast]
    for variant in *variants, {"method": "paper"}:
        Upsampler(**settings, **variant, edge_margin=1).warm_up()
    to_counts(np.ones((2, 2), np.float32), 0.001)
    warm_up_deskewing()
    decode_compressed_depth("16uc1; rvl", np.frombuffer(_RVL_OF_ONE_HOLE, np.uint8))
