"""Teaches the repair network which samples are wrong, and whose surface each should take."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.repair.candidates import (
    BARRIER,
    CANDIDATES,
    KEEP,
    KEYS,
    LEAST_DOUBT,
    NONE,
    OUTPUTS,
    STOP_COUNT,
    WRONG,
    describe_candidate,
)
from edgesr_ros.core.methods.repair.features import describe_samples
from edgesr_ros.core.methods.repair.grid import (
    CELL_SAMPLES,
    DOUBT,
    MARGIN,
    RED,
    W,
    grid_of,
    inner,
    sample_channels,
    suspect_cells,
)
from edgesr_ros.core.methods.repair.stage import REPAIR_MODEL, REPAIR_NETWORK
from edgesr_ros.core.networks.torch_network import TorchNetwork
from edgesr_ros.core.runtime.jit import kernel
from edgesr_ros.core.runtime.lanes import LANES, spread, store
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.training.cameras import SIDE, CameraSource, Observation
from edgesr_ros.lab.training.fast import run_on_cells
from edgesr_ros.lab.training.pool import ExamplePool

HELD_OUT_EXAMPLES = 90
CROP = 80  # samples a side, of an example, that one step learns from
GAP = 24  # rows between the stacked examples, too many to see across
MOST_CHOICES = 0.13  # the share of a batch's samples whose choice is judged: the dear part
NONE_LIKELIHOOD = 0.04  # that of a candidate two tolerances off
WORST_ERROR = 0.25  # a larger share of the depth counts as this one
RISK_WEIGHT = 6.0
SHARP_WEIGHT, FAULTY_WEIGHT = 0.2, 0.04  # by which the rarer sharp cameras weigh as much in all
HOPELESS = 0.45  # an example with this share of wrong samples teaches little but noise


class RepairExample(NamedTuple):
    channels: Floats  # (6, SIDE, SIDE): w, red, green, blue, the true depth or 0, and its tolerance
    is_sharp: bool


TRUTH, TOLERANCE = 4, 5
VALUE = KEYS  # after a candidate's keys comes its surface's w


class RepairTask:
    model = REPAIR_MODEL
    weight_decay, cooling = 0.05, 0.8

    def __init__(self, training: list[Scene], validation: list[Scene], seed: int) -> None:
        self.network: torch.nn.Module = TorchNetwork(REPAIR_NETWORK)
        examples = partial(make_example, CameraSource(training))
        held_out = partial(make_example, CameraSource(validation))
        self.training = ExamplePool(examples, seed, batch_size=7, uses=14, window=700, vary=_varied)
        self.validation = ExamplePool(held_out, 0, batch_size=HELD_OUT_EXAMPLES, uses=1)

    def loss(self, batch: list[RepairExample], device: torch.device) -> Tensor:
        """The log losses of each sample's WRONG and SOFT_CAMERA, and of a doubted one's choice."""
        stacked = np.hstack([np.pad(e.channels, ((0, 0), (0, GAP), (0, 0))) for e in batch])
        channels = np.pad(stacked[: DOUBT + 1], ((0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)))
        channels[DOUBT] = 0
        side = stacked.shape[2]
        cells = np.vstack([_cells(e) for e in batch])
        grid = grid_of(channels, cells)
        outputs = run_on_cells(self.network, describe_samples(grid), cells, device)
        outputs = outputs.cpu().view(-1, OUTPUTS)

        rows, columns = np.nonzero(
            cells.repeat(CELL_SAMPLES, 0).repeat(CELL_SAMPLES, 1) & (stacked[W] > 0)
        )
        nodes = grid.slots[rows // CELL_SAMPLES, columns // CELL_SAMPLES] + 1
        places = torch.from_numpy(
            (nodes * CELL_SAMPLES + rows % CELL_SAMPLES) * CELL_SAMPLES + columns % CELL_SAMPLES
        )
        w, truth, tolerance = (
            torch.from_numpy(stacked[n][rows, columns]) for n in (W, TRUTH, TOLERANCE)
        )
        wrong, faulty = outputs[:, WRONG:].index_select(0, places).T
        is_wrong = torch.sigmoid(6 * ((w * truth - 1).abs() / tolerance - 1.2))
        is_faulty = torch.tensor([float(not e.is_sharp) for e in batch])[rows // (side + GAP)]
        summed = partial(binary_cross_entropy_with_logits, reduction="sum")
        loss = summed(wrong, is_wrong, (truth > 0).float())
        loss += summed(faulty, is_faulty, torch.where(is_faulty > 0, FAULTY_WEIGHT, SHARP_WEIGHT))

        doubt = wrong.detach().sigmoid().numpy()
        inner(channels)[DOUBT, rows, columns] = doubt
        doubted = np.flatnonzero((doubt > LEAST_DOUBT) & (truth.numpy() > 0))
        stride = int(len(doubted) / (MOST_CHOICES * len(batch) * side**2)) + 1
        chosen = doubted[::stride]
        found = torch.from_numpy(_candidates_of(channels, rows[chosen], columns[chosen]))
        own = outputs.index_select(0, places[chosen]), w[chosen], truth[chosen], tolerance[chosen]
        return (loss + stride * _choice_loss(found, *own)) / (len(batch) * side**2)


def _choice_loss(
    found: Tensor, outputs: Tensor, w: Tensor, truth: Tensor, tolerance: Tensor
) -> Tensor:
    values = torch.column_stack([found[:, VALUE], w])
    logits = (outputs[:, None, :KEYS] @ found[:, :KEYS])[:, 0]
    logits = torch.column_stack(
        [logits.masked_fill(found[:, VALUE] <= 0, -1e4), outputs[:, [KEEP, NONE]]]
    )
    # Tiny shares would be denormal, which slows a CPU tenfold.
    shares = (logits - logits.detach().amax(1, keepdim=True)).clamp(min=-25).softmax(1)
    surfaces, none = shares[:, :-1], shares[:, -1]
    errors = (values * truth[:, None] - 1).abs()
    likelihoods = (1 + (errors / tolerance[:, None]).square()).square().reciprocal()
    likelihood = (surfaces * likelihoods).sum(1) + NONE_LIKELIHOOD * none
    risk = (surfaces * errors.clamp(max=WORST_ERROR)).sum(1) / surfaces.sum(1)
    return (RISK_WEIGHT * risk - (likelihood + 1e-5).log()).sum()


def make_example(source: CameraSource, rng: np.random.Generator) -> RepairExample:
    for _ in range(3):
        example = example_of(source.draw(rng))
        w, truth, tolerance = example.channels[[W, TRUTH, TOLERANCE]]
        is_judged = w * truth > 0
        if np.sum(is_judged & (np.abs(w * truth - 1) > tolerance)) < HOPELESS * is_judged.sum():
            break
    return example


def example_of(observation: Observation) -> RepairExample:
    color, samples, truth, tolerance, is_sharp = observation
    y, x = (np.rint(np.nan_to_num(at)).astype(int) for at in (samples.v, samples.u))
    is_inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < len(color))
    at = y * is_inside, x * is_inside
    known = np.nan_to_num(truth[at]) * is_inside, tolerance[at]
    rows, columns = samples.z.shape  # fewer than SIDE, if a sparse image was packed
    channels = np.zeros((6, SIDE, SIDE), np.float32)
    channels[:TRUTH, :rows, :columns] = inner(sample_channels(color, samples))[
        :DOUBT, :rows, :columns
    ]
    channels[TRUTH:, :rows, :columns] = known
    return RepairExample(channels, is_sharp)


def _varied(example: RepairExample, rng: np.random.Generator) -> RepairExample:
    """Cut, mirrored and tinted. Most cameras match along rows, with the left view as their own."""
    top, left = rng.integers(SIDE - CROP + 1, size=2)
    channels = example.channels[:, top : top + CROP, left : left + CROP]
    channels = channels[:, :: rng.choice([1, -1]), :: rng.choice([1, -1], p=[0.75, 0.25])]
    channels = (channels.transpose(0, 2, 1) if rng.random() < 0.08 else channels).copy()
    gains = rng.uniform(0.85, 1.15, (3, 1, 1)) * rng.uniform(0.7, 1.25)
    tones = (channels[RED + rng.permutation(3)] / 255) ** np.float32(np.exp(rng.normal(0, 0.2)))
    channels[RED:TRUTH] = 255 * tones * gains.astype(np.float32)
    return RepairExample(channels, example.is_sharp)


def _cells(example: RepairExample) -> Array:
    cells, _ = suspect_cells(
        np.pad(example.channels[:1], ((0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)))
    )
    return np.pad(cells, ((0, GAP // CELL_SAMPLES), (0, 0)))


@kernel
def _candidates_of(channels: Floats, rows: Array, columns: Array) -> Floats:
    """(samples, KEYS + 1, CANDIDATES), through the very code that inference uses."""
    result = np.empty((len(rows), KEYS + 1, CANDIDATES), np.float32)
    found, row, first = np.empty((CANDIDATES, KEYS + 1, LANES), np.float32), -1, -1
    for n in range(len(rows)):
        if rows[n] != row or columns[n] >= first + LANES:
            row, first, barrier = rows[n], columns[n] // LANES * LANES, spread(0)
            for k in range(CANDIDATES):
                ray, stop = divmod(k, STOP_COUNT)
                barrier = barrier if stop else spread(0)
                keys, value = describe_candidate(
                    channels, row + MARGIN, first + MARGIN, ray, stop, barrier
                )
                barrier = keys[BARRIER]
                for key in range(KEYS + 1):
                    store(found, (k, key, 0), keys[key] if key < KEYS else value)
        lane = np.uint32(columns[n] - first)
        for key in range(KEYS + 1):
            for k in range(CANDIDATES):
                result[n, key, k] = found[k, key, lane]
    return result
