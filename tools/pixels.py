"""Whether two computers give the same pixels: `record FILE` on one, `compare FILE` on the other."""

import pickle
import platform
import sys
from pathlib import Path

import numpy as np

from edgesr_ros import Camera, Rig, Upsampler
from edgesr_ros.lab.simulation.footage import generated_footage


def streams():
    """Per sensor, the arguments of its calls."""
    shots = list(generated_footage(320, 240, 3))
    rig, still = shots[0].rig, shots[0]
    lens = Camera(320, 240, rig.color.k, [0.02, -0.01])
    rig = Rig(lens, rig.depth, rig.depth_to_color)
    clean = [(still.color[:120, :160], still.truth[1:120:4, 1:160:4])]
    # The colour is off, so that alignment acts.
    camera = [(np.roll(s.color, 4, axis=1), s.depth, rig, n / 30) for n, s in enumerate(shots)]
    return {"tof": camera, "point": clean, "area": clean}


def images(calls):
    found = {}
    for sensor, stream in calls.items():
        upsample = Upsampler(sensor=sensor, device="cpu")
        results = [upsample(*call) for call in stream]
        for name in "color", "depth", "edges", "confidence":
            found[f"{sensor} {name}"] = np.stack([getattr(result, name) for result in results])
    return found


def record(path):
    calls = streams()
    path.write_bytes(pickle.dumps((calls, images(calls))))


def compare(path):
    calls, expected = pickle.loads(path.read_bytes())
    is_same = True
    for name, image in images(calls).items():
        differs = ~np.isclose(image, expected[name], rtol=0, atol=0, equal_nan=True)
        print(f"{platform.machine()}, {name}: {differs.sum()} of {image.size} values differ")
        is_same &= not differs.any()
    sys.exit(not is_same)


if __name__ == "__main__":
    {"record": record, "compare": compare}[sys.argv[1]](Path(sys.argv[2]))
