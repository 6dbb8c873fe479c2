"""Charts for reports, as RGB images."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from edgesr_ros.core.arrays import Array, Bytes
from edgesr_ros.report.document import Table


def accuracy_against_time(table: Table, error: str, time: str) -> Bytes:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for (name, row), marker in zip(table.rows.items(), "osD^vP*Xph<>", strict=False):
        if error in row and time in row:
            axes.plot(row[time], row[error], marker, label=name, markersize=9)
    axes.set(xscale="log", xlabel=time, ylabel=error if "error" in error else f"error, {error}")
    axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    return _rendered(figure)


def per_frame(series: dict[str, Sequence[float]]) -> Bytes:
    figure = Figure(figsize=(12, 1.6 * len(series) + 0.5), layout="constrained")
    column = figure.subplots(len(series), sharex=True, squeeze=False)[:, 0]
    for axes, (name, values) in zip(column, series.items(), strict=True):
        axes.plot(values, ".-", linewidth=0.7)
        axes.set_ylabel(name)
        axes.ticklabel_format(useOffset=False)
        axes.grid(alpha=0.3)
    column[-1].set_xlabel("frame")
    return _rendered(figure)


def trajectories(paths: dict[str, Array]) -> Bytes:
    """Positions (n, 3), seen along the axis on which the first path moves least."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    shown = np.argsort(np.ptp(next(iter(paths.values())), axis=0))[:0:-1]
    for index, (name, positions) in enumerate(paths.items()):
        style = {"color": "black", "linewidth": 2.5} if index == 0 else {"linewidth": 1}
        axes.plot(*positions[:, shown].T, label=name, **style)
    axes.set(xlabel=f"{'xyz'[shown[0]]} (m)", ylabel=f"{'xyz'[shown[1]]} (m)", aspect="equal")
    figure.legend(loc="outside right upper")
    return _rendered(figure)


def _rendered(figure: Figure) -> Bytes:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]
