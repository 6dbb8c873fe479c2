"""The surface network, and what its outputs mean to the pyramid."""

from edgesr_ros.core.networks.description import Features, Layer, Network, residual

SURFACE_MODEL, LIDAR_MODEL = "surfaces", "lidar"  # two sets of weights for one network

# Level 0 holds the samples, and each further one a node for 2x2 of the last. The network convolves
# from level 1 up; these are its channels there, and its convolutions on the way up and back.
WIDTHS = 32, 48, 64, 64, 64
ENCODERS, DECODERS = (1, 1, 2, 2, 1), (2, 2, 2, 2, 1)
LEVELS = len(WIDTHS) + 1
COARSEST = 2 ** (LEVELS - 1)  # samples along a top node's side; a grid's sides are multiples
FEATURES, HIDDEN = 16, 64
RESIDUAL_GAIN = 0.6  # keeps training steady

# Where each of a node's outputs begins. All are logits, or queries that give logits with the keys.
PARENTS, OWN, PARENT_QUERY = 0, 9, 10  # whose plane it takes: of its 3x3 parents, or its own
WORTH = 14  # how much it counts in its parents' fits
CONFIDENCE = 15  # on level 0: that the result is within RIGHT_WITHIN of the truth
CHILDREN, CHILD_QUERY = 16, 32  # above level 0: which of its 4x4 children it stands for
SAMPLE_OUTPUTS, NODE_OUTPUTS = 16, 35
RIGHT_WITHIN = 0.025  # a share of the depth

# The differences that fill half of a key's range: shares of inverse depth, and of full colour.
SIGNED_KNEE, CHILD_KNEE, FINE_KNEE, COARSE_KNEE, COLOR_KNEE = 0.03, 0.02, 0.003, 0.05, 0.1
QUERY_GAIN, OWN_GAIN = 4.0, 2.0
ABSENT = -1e4  # the logit of a node that holds no sample
LEAST_W = 0.01  # of the median inverse depth; keeps ratios finite


def ridge(level: int) -> float:
    """How strongly a node's slope is drawn to its parents', in squared spacings.

    That biases no true plane. The top has no parents and is drawn to 0, so only very weakly.
    """
    return 0.01 if level == LEVELS - 1 else 0.01 * 4.0**level


def _surface_network() -> Network:
    """A U-Net with an input and an output on every level. Level 0 is too dear to convolve on."""
    finest, *coarser = features = [Features(FEATURES, n, unit=1 / 128) for n in range(LEVELS)]
    skips, outputs = list[Layer](), list[Layer]()
    for n, width in enumerate(WIDTHS):
        stem = Layer(f"stems.{n}", (coarser[n],), width)
        x = Layer(f"downs.{n}", (skips[-1] if n else finest,), width, "children", plus=stem)
        for k in range(ENCODERS[n]):
            x = residual(f"encoders.{n}.{k}", x, RESIDUAL_GAIN)
        skips.append(x)
    for n, skip in reversed(list(enumerate(skips))):
        x = Layer(f"ups.{n}", (x,), skip.width, "parent", plus=skip) if outputs else skip
        for k in range(DECODERS[n]):
            x = residual(f"decoders.{n}.{k}", x, RESIDUAL_GAIN)
        # Its inputs are the network's largest, and a coarse node's logits steer many samples.
        outputs.insert(0, Layer(f"heads.{n}", (x,), NODE_OUTPUTS, relu=True, needs_16_bits=True))
    detail = Layer("detail", (finest,), HIDDEN, "children")
    hidden = Layer("context", (x,), HIDDEN, relu=True, plus=detail)
    # The samples' outputs come by their parents: channel 4 c + k is output c of the kth child.
    samples = Layer("sample_head", (hidden,), 4 * SAMPLE_OUTPUTS, relu=True)
    return Network(tuple(features), (samples, *outputs), is_dense=True)


SURFACE_NETWORK = _surface_network()
