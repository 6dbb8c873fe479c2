import subprocess
import sys
from pathlib import Path

# In a process of its own, where no other test has called a kernel.
UNCALLED = """
import gc, importlib, pkgutil
from edgesr_ros import core, files, messages
from edgesr_ros.cli import main
from edgesr_ros.core.runtime.cache import KernelCache

for package in core, files, messages:
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
kernels = [x for x in gc.get_objects() if type(x).__name__ == "CPUDispatcher"]
inner = {name for kernel in kernels for name in kernel.py_func.__code__.co_names}
main(["compile", "--device", "cpu"], standalone_mode=False)
for kernel in kernels:
    if isinstance(kernel._cache, KernelCache) and kernel._cache._name.split(".")[1] not in inner:
        assert kernel.overloads, f"edgesr compile misses {kernel._cache._name}"

# Other types of arguments would compile a kernel again, while a frame waits.
from analytic import LIDAR_AXES, photograph, sweep
from recordings import RIG, SCENE
from edgesr_ros import CloudRig, Upsampler

known = {kernel: len(kernel.overloads) for kernel in kernels}
color, depth = photograph(SCENE, RIG)
lidar = CloudRig(RIG.color, RIG.depth_to_color @ LIDAR_AXES)
for source in (depth, RIG), (sweep(SCENE, RIG.depth_to_color, 1), lidar):
    result = Upsampler(device="cpu")(color, *source)
    result.obstacles(), result.clearing(), result.points(), result.normals()
late = [kernel for kernel in kernels if len(kernel.overloads) > known[kernel]]
assert not late, f"edgesr compile misses signatures of {late}"
"""


def test_it_reaches_every_kernel():
    command, helpers = [sys.executable, "-c", UNCALLED], Path(__file__).parents[1]
    run = subprocess.run(command, capture_output=True, text=True, cwd=helpers)
    assert run.returncode == 0, run.stderr
    assert "The kernels are ready" in run.stdout


def test_it_fails_where_nothing_can_be_stored(tmp_path):
    script = (
        "import sys; from edgesr_ros.core.runtime import cache; from edgesr_ros.cli import main\n"
        "cache._folders = lambda _: [cache.Path(sys.argv[1], 'absent')]; main(['compile'])"
    )
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert run.returncode == 1 and "Error: The compiled kernels cannot be stored" in run.stderr
