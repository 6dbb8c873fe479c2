"""`safety`: whether an obstacle is lost, free space invented, or a good input made worse."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from edgesr_ros.lab.benchmarks.safety import checks
from edgesr_ros.lab.benchmarks.safety.cameras import CAMERAS, WHOLE_PIXELS
from edgesr_ros.lab.benchmarks.safety.scenes import LOOKS, OBJECTS
from edgesr_ros.lab.benchmarks.suites import Run
from edgesr_ros.report.document import Table
from edgesr_ros.report.scores import Scores

TRUE_RIGS, FLOORS = 6, 3  # streams for each camera


class Family(NamedTuple):
    title: str
    cases: list[tuple[str, Callable[..., Scores]]]  # each with the row that it counts in
    holds: Callable[[Scores], bool]
    note: str


def families(voxel_size: float) -> list[Family]:
    """A case takes an upsampler, and a random generator as `rng`."""
    cameras, walls = CAMERAS.values(), (True, False)
    return [
        Family(
            "thin and low objects",
            [
                (
                    kind,
                    partial(checks.object_kept, camera=camera, kind=kind, look=look, has_wall=wall),
                )
                for kind, camera, look, wall in product(OBJECTS, cameras, LOOKS, walls)
            ],
            lambda s: (
                s["in obstacles %"] >= 95
                and s["extent lost mm"] <= 1500 * voxel_size + 5
                and s["made up %"] < 1
            ),
            "Holds if 95 % of the measured points are in the obstacles, with their span and "
            "height, and the gaps between bars stay open.",
        ),
        Family(
            "black objects",
            [
                (kind, partial(checks.black_object, camera=camera, kind=kind, has_wall=wall))
                for kind, camera, wall in product(OBJECTS, cameras, walls)
            ],
            lambda s: s["given the background %"] < 15,
            "Holds if under 15 % of their pixels get the background's depth.",
        ),
        Family(
            "an empty floor",
            [
                (name, partial(checks.empty_floor, camera=camera))
                for name, camera in FLOORS * [*CAMERAS.items(), ("whole pixels", WHOLE_PIXELS)]
            ],
            lambda s: s["highest obstacle mm"] <= 20 and not s["edge pixels"],
            "Holds with no obstacle above 2 cm within 2 m, and no depth edge.",
        ),
        Family(
            "true rigs",
            [(n, partial(checks.true_rig, camera=c)) for n, c in TRUE_RIGS * [*CAMERAS.items()]],
            lambda s: s["moved px"] <= 2,
            "Holds if no frame is moved by over 2 pixels.",
        ),
        Family(
            "changes",
            [
                (kind, partial(checks.change, camera=camera, kind=kind))
                for kind, camera in product(checks.CHANGES, cameras)
            ],
            lambda s: max(s.values()) <= 1.1,
            "Holds if no frame has over 1.1 times the error or the bad pixels of that frame alone.",
        ),
    ]


def run_safety(run: Run, seed: int, method: str, number: int) -> None:
    """Adds the table of one family, by its number."""
    upsampler, family = run.upsampler(method=method), families(run.settings.voxel_size)[number]
    found: dict[str, list[Scores]] = {}
    for n, (row, case) in enumerate(family.cases):
        found.setdefault(row, []).append(
            case(upsampler, rng=np.random.default_rng([seed, number, n]))
        )
    rows = {row: _summary(scores, family.holds) for row, scores in found.items()}
    note = f"{family.note} The other figures are the worst stream's."
    run.report.tables.append(Table(f"safety, {method}: {family.title}", rows, note))


def _summary(streams: list[Scores], holds: Callable[[Scores], bool]) -> Scores:
    def worst(name: str, values: Iterable[float]) -> float:
        return min(values) if name.startswith("in ") else max(values)

    counts = {"streams": float(len(streams)), "hold": float(sum(map(holds, streams)))}
    return counts | {name: worst(name, (s[name] for s in streams)) for name in streams[0]}
