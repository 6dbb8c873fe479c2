"""Runs an `EdgeNetwork` on the CPU in fixed point."""

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.backends.cpu.integer_layers import (
    NOTHING,
    Layer,
    State,
    add_context,
    apply_layer,
    empty_state,
    job_part,
    jobs_for,
    own_rows,
    packed_layer,
    run_layer,
)
from edgesr_ros.core.backends.cpu.reference import closing_convolutions, reference_outputs
from edgesr_ros.core.methods.fast.graph import link_cells
from edgesr_ros.core.methods.fast.layers import FEATURE_UNIT
from edgesr_ros.core.methods.weight_files import Weights
from edgesr_ros.core.runtime.jit import kernel
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES
from edgesr_ros.core.runtime.parallel import parallel_allocating

LARGEST_ERROR = 0.25  # of an output; as a logit, it tips only choices that were close


class IntegerNetwork:
    """`EdgeNetwork.forward` step for step, but arrays in and a fixed-point array out."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        names = (name.removesuffix(".bias") for name in weights if name.endswith(".bias"))
        self._layers = {
            n: packed_layer(weights[f"{n}.weight"], weights[f"{n}.bias"]) for n in names
        }

    def forward(self, features: Array, *links: Array) -> Array:
        stem, hidden, last = (self._layers[name] for name in ("stem", "head.0", "head.2"))
        state = empty_state(len(features), stem.width)
        _run_stem(jobs_for(features), stem, features, state)
        context = self._visit("trunk", state, *links).x
        outputs = np.empty((len(features), last.width), np.int16)
        _run_head(jobs_for(features), hidden, last, context, features, outputs)
        return outputs.reshape(len(features), -1, LANES)

    def is_faithful(self) -> bool:
        """False if the activations outgrow fixed point, as after training at a high rate."""
        links = link_cells(np.ones((12, 12), bool))
        shape = len(links[0]), self._weights["stem.weight"].shape[1]
        features = np.random.default_rng(0).integers(-128, 128, shape, np.int8)
        ours = self.forward(features, *links).reshape(len(features), -1) * FIXED_STEP
        expected = reference_outputs(self._weights, features, *links)
        return bool(np.abs(ours - expected).max() < LARGEST_ERROR)

    def _visit(self, level: str, state: State, neighbours: Array, *coarser: Array) -> State:
        state = self._convolve(f"{level}.before", state, neighbours)
        if coarser:
            children, places, *beyond = coarser
            down, up = self._layers[f"{level}.down"], self._layers[f"{level}.up"]
            below = empty_state(len(children), down.width)
            run_layer(jobs_for(children), down, state.x, children, NOTHING, below)
            below = self._visit(f"{level}.coarser", below, *beyond)
            context = State(np.empty((len(children), up.width), np.int16), NOTHING)
            run_layer(jobs_for(children), up, below.x, own_rows(len(children)), NOTHING, context)
            add_context(context.x.reshape(-1, state.x.shape[1]), places, state)
        for layer in closing_convolutions(self._weights, level):
            state = self._convolve(layer, state, neighbours)
        return state

    def _convolve(self, layer: str, state: State, neighbours: Array) -> State:
        after = State(state.x, np.empty_like(state.x))
        run_layer(
            jobs_for(neighbours), self._layers[layer], state.active, neighbours, state.x, after
        )
        return after


@kernel
def _widened(context: Array, features: Array) -> Array:
    """The two side by side, in fixed point."""
    width = context.shape[1]
    joined = np.empty((len(features), width + features.shape[1]), np.int16)
    for n in range(len(features)):
        for c in range(width):
            joined[n, c] = context[n, c]
        rest = joined[n, width:]
        for c in range(len(rest)):
            rest[c] = features[n, c] * int(FEATURE_UNIT / FIXED_STEP)
    return joined


@parallel_allocating
def _run_stem(job: int, layer: Layer, features: Array, result: State) -> None:
    part, nothing = job_part(job), np.empty((0, 0), np.int16)
    inputs = _widened(nothing, features[part])
    apply_layer(layer, inputs, own_rows(len(inputs)), nothing, result.x[part], result.active[part])


@parallel_allocating
def _run_head(
    job: int, first: Layer, last: Layer, context: Array, features: Array, outputs: Array
) -> None:
    """Both layers on a few nodes at a time, so that what lies between stays in the cache."""
    part, nothing = job_part(job), np.empty((0, 0), np.int16)
    inputs = _widened(context[part], features[part])
    rows, hidden = own_rows(len(inputs)), np.empty((len(inputs), first.width), np.int16)
    apply_layer(first, inputs, rows, nothing, nothing, hidden)
    apply_layer(last, hidden, rows, nothing, outputs[part], nothing)
