"""The surface model's pyramid in torch: it is trained, and the CPU's kernels are tested against it.

The network gives only weights and a confidence, never a depth. So the unit does not matter, and
every result is a convex mix of planes through measured samples. Images are (batch, channels, rows,
columns).
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pixel_shuffle, unfold

from edgesr_ros.core.methods.surfaces import network as sizes
from edgesr_ros.core.methods.surfaces.grid import BLUE, RED, W, X, Y, inner
from edgesr_ros.core.methods.surfaces.network import (
    ABSENT,
    CHILD_QUERY,
    CHILDREN,
    LEAST_W,
    LEVELS,
    OWN,
    PARENT_QUERY,
    PARENTS,
    WORTH,
)
from edgesr_ros.core.networks.torch_network import TorchNetwork


class Nodes(NamedTuple):
    """One level. Each node stands for a weighted set of samples."""

    known: Tensor  # 1 if the set holds any
    color: Tensor
    centroid: Tensor  # x, y and w
    moments: Tensor | None  # xx, xy, yy, xw and yw about the centroid; a sample has none


class LevelPlanes(NamedTuple):
    known: Tensor
    color: Tensor
    coefficients: Tensor  # of x, y and 1


class _Head(NamedTuple):
    """One level's outputs. Split at once, as each slice's gradient would be as large as all."""

    parents: Tensor
    own: Tensor
    parent_query: Tensor
    worth: Tensor
    confidence: Tensor
    children: Tensor
    child_query: Tensor

    @staticmethod
    def of(outputs: Tensor) -> "_Head":
        starts = PARENTS, OWN, PARENT_QUERY, WORTH, sizes.CONFIDENCE, CHILDREN, CHILD_QUERY
        bounds = [min(n, outputs.shape[1]) for n in (*starts, outputs.shape[1])]
        return _Head(*outputs.contiguous().float().split([b - a for a, b in pairwise(bounds)], 1))


def fit_surfaces(grid: Tensor, outputs: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The new w, 0 where no sample is in reach, and the logit of its being right."""
    heads = [_Head.of(x) for x in (pixel_shuffle(outputs[0], 2), *outputs[1:])]
    known = (grid[:, W, None] > 0).float()
    # Indexing by a list would copy that to the GPU, which a CUDA graph cannot.
    centroid = torch.stack([grid[:, X], grid[:, Y], grid[:, W]], 1)
    levels = [Nodes(known, grid[:, RED : BLUE + 1], centroid, None)]
    for below, head in pairwise(heads):
        levels.append(_pool(levels[-1], below.worth, head))
    top = levels[-1]
    planes = LevelPlanes(
        top.known, top.color, _fit(top, torch.zeros_like(top.centroid), LEVELS - 1)
    )
    for level in reversed(range(LEVELS - 1)):
        planes = _blend(levels[level], planes, heads[level], level)
    w = _value(planes.coefficients, levels[0].centroid)
    return w * planes.known[:, 0], heads[0].confidence[:, 0]


class SurfaceModule(TorchNetwork):
    """The network and the pyramid, on one frame."""

    def forward(self, grid: Tensor, *features: Tensor) -> list[Tensor]:  # type: ignore[override]
        outputs = super().forward(*(x[None] for x in features))
        return [x[0] for x in fit_surfaces(inner(grid)[None], outputs)]


def _squash(x: Tensor, knee: float) -> Tensor:
    return x / (x.abs() + knee)


def _attend(logits: Tensor, query: Tensor, keys: tuple[Tensor, ...]) -> Tensor:
    for part, key in zip((sizes.QUERY_GAIN * query).split(1, 1), keys, strict=True):
        logits = logits.addcmul(part, key)
    return logits


def _value(coefficients: Tensor, place: Tensor) -> Tensor:
    across, down, offset = coefficients.unbind(1)
    return offset.addcmul(across, place[:, 0]).addcmul(down, place[:, 1])


def _quarters(x: Tensor) -> Tensor:
    """(batch, channels, 4, rows / 2, columns / 2): the children of each parent, in its place."""
    batch, channels, rows, columns = x.shape
    x = x.reshape(batch, channels, rows // 2, 2, columns // 2, 2).permute(0, 1, 3, 5, 2, 4)
    return x.reshape(batch, channels, 4, rows // 2, columns // 2)


def _children(x: Tensor) -> Tensor:
    """(batch, channels, 16, rows / 2, columns / 2): the 4x4 around each parent."""
    batch, channels, rows, columns = x.shape
    return unfold(x, 4, padding=1, stride=2).view(batch, channels, 16, rows // 2, columns // 2)


def _parents(x: Tensor) -> Tensor:
    """(batch, channels, 9, 1, rows, columns): the 3x3 around each."""
    batch, channels, rows, columns = x.shape
    return unfold(x, 3, padding=1).view(batch, channels, 9, 1, rows, columns)


def _pool(children: Nodes, worth: Tensor, head: _Head) -> Nodes:
    """Each node attends to its 4x4 children, and so can stand for one surface."""
    known, color = _children(children.known)[:, 0], _children(children.color)
    centroids = _children(children.centroid)
    with torch.no_grad():
        w = centroids[:, 2]
        mean = (w * known).sum(1, True) / known.sum(1, True).clamp(min=1)
        step = (w - mean) / mean.clamp(min=LEAST_W)
        middle = (color[:, :, 5] + color[:, :, 6] + color[:, :, 9] + color[:, :, 10]) / 4
        contrast = (color - middle[:, :, None]).abs().sum(1)
        keys = (
            _squash(step, sizes.SIGNED_KNEE),
            _squash(step.abs(), sizes.CHILD_KNEE),
            _squash(contrast, sizes.COLOR_KNEE),
        )
        inside = _children(torch.ones_like(children.known))[:, 0]
    logits = _attend(head.children + _children(worth).squeeze(1), head.child_query, keys)
    # A node without a sample takes the plain mean of its children's places and colours.
    weights = torch.where(known > 0, logits, ABSENT * (2 - inside)).softmax(1)[:, None]

    centroid = (weights * centroids).sum(2)
    x, y, w = (centroids - centroid[:, :, None]).unbind(1)
    moments = torch.stack(
        [(weights.squeeze(1) * m).sum(1) for m in (x * x, x * y, y * y, x * w, y * w)], 1
    )
    if children.moments is not None:
        moments = moments + (weights * _children(children.moments)).sum(2)
    return Nodes(known.amax(1, True), (weights.detach() * color).sum(2), centroid, moments)


def _fit(nodes: Nodes, prior: Tensor, level: int) -> Tensor:
    """The least-squares plane through each centroid, with its slope drawn towards the prior's."""
    (across, down, _), (x, y, w) = prior.unbind(1), nodes.centroid.unbind(1)
    if nodes.moments is not None:
        (xx, xy, yy, xw, yw), ridge = nodes.moments.unbind(1), sizes.ridge(level)
        xx, yy, xw, yw = xx + ridge, yy + ridge, xw + ridge * across, yw + ridge * down
        determinant = (xx * yy - xy * xy).clamp(min=ridge * ridge)
        across, down = (yy * xw - xy * yw) / determinant, (xx * yw - xy * xw) / determinant
    return torch.stack([across, down, w - across * x - down * y], 1)


def _blend(nodes: Nodes, parents: LevelPlanes, head: _Head, level: int) -> LevelPlanes:
    """Each node attends to its 3x3 parents' planes, and mixes the result with its own."""
    moments = None if nodes.moments is None else _quarters(nodes.moments)
    own = Nodes(_quarters(nodes.known), _quarters(nodes.color), _quarters(nodes.centroid), moments)
    known, color, coefficients = map(_parents, parents)
    with torch.no_grad():
        values = _value(coefficients, own.centroid[:, :, None])
        w = torch.where(own.known > 0, own.centroid[:, 2:], values[:, 4:5])
        step = (values - w) / w.abs().clamp(min=LEAST_W)
        contrast = (color - own.color[:, :, None]).abs().sum(1)
        keys = (
            _squash(step, sizes.SIGNED_KNEE),
            _squash(step.abs(), sizes.FINE_KNEE),
            _squash(step.abs(), sizes.COARSE_KNEE),
            _squash(contrast, sizes.COLOR_KNEE),
        )
    logits = _attend(_quarters(head.parents), _quarters(head.parent_query), keys)
    logits = logits.masked_fill(known[:, 0] == 0, ABSENT)
    total = logits.logsumexp(1, True)
    weights = logits.softmax(1)[:, None]
    share = (sizes.OWN_GAIN * _quarters(head.own) - total).sigmoid() * own.known

    prior = (weights * coefficients).sum(2)
    mixed = LevelPlanes(
        known.amax(2).expand_as(own.known),
        torch.lerp((weights.detach() * color).sum(2), own.color, share.detach()),
        torch.lerp(prior, _fit(own, prior, level), share),
    )
    return LevelPlanes(*(pixel_shuffle(x.flatten(1, 2), 2) for x in mixed))
