"""The demo's photograph, seen through the simulated ToF rig."""

import numpy as np

from edgesr_ros.lab.demo import CAMERA, as_depth, motorcycle_pair
from edgesr_ros.lab.simulation.footage import SimulatedShot
from edgesr_ros.lab.simulation.holes import fill_with_background
from edgesr_ros.lab.simulation.tof import TofSensor, tof_rig


def motorcycle():
    color, _, disparity = motorcycle_pair()
    z, rig = as_depth(fill_with_background(disparity)), tof_rig(CAMERA)
    depth = TofSensor().capture(color, z, rig, np.random.default_rng(0))
    return SimulatedShot(color, depth, rig, as_depth(disparity))
