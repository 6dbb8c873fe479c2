"""`edgesr train`."""

from pathlib import Path

import click

from edgesr_ros.cli.console import progress_bar
from edgesr_ros.cli.options import overwrite_option, setting_options
from edgesr_ros.errors import InputError
from edgesr_ros.files.output import check_output

# Fine-tuning at the first rate would undo most of what the weights have learnt.
FRESH_RATE, GENTLE_RATE = 6e-3, 2e-4
SURFACE_RATE = 2e-3  # the surface network diverges at twice this

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("scenes", type=_FOLDER)
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@setting_options("method", "sensor", "device")
@click.option(
    "--factor",
    type=click.Choice(["2", "4", "8", "16"]),
    default="4",
    show_default=True,
    help="The factor that a paper network enlarges by.",
)
@click.option(
    "--repair", is_flag=True, help="Train the network that mends a camera's samples for fast."
)
@click.option(
    "--surfaces", is_flag=True, help="Train the network that fits surfaces to them after that."
)
@click.option("--lidar", is_flag=True, help="Train the network that fills a LiDAR's gaps.")
@click.option("--models", type=_FOLDER, help="Scanned objects for --surfaces and --lidar.")
@click.option("--textures", type=_FOLDER, help="Photographs of materials for those two.")
@click.option(
    "--start-from",
    metavar="FILE",
    help="Weights to fine-tune: a file, or 'shipped'. Without it they start at random.",
)
@click.option("--steps", type=click.IntRange(min=1), default=30000, show_default=True)
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, 1, min_open=True),
    help=f"[default: {FRESH_RATE:g}; {SURFACE_RATE:g} with --surfaces or --lidar; "
    f"{GENTLE_RATE:g} with --start-from]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@overwrite_option
def train(
    scenes: Path,
    out: Path,
    method: str,
    sensor: str,
    device: str,
    factor: str,
    repair: bool,
    surfaces: bool,
    lidar: bool,
    models: Path | None,
    textures: Path | None,
    start_from: str | None,
    steps: int,
    learning_rate: float | None,
    seed: int,
    overwrite: bool,
) -> None:
    """Train a network on SCENES and write its weights to OUT.

    SCENES has a folder per scene, each with color.png and either depth.png or disparity.png
    (inverse depth). Repeat an interrupted command to go on from its last checkpoint.

    \b
      edgesr train middlebury/train tof.safetensors
      edgesr train my_scenes mine.safetensors --start-from shipped --steps 2000
    """
    import torch

    from edgesr_ros.core.methods.edges.network import NARROW, WIDE
    from edgesr_ros.core.networks.description import read_network
    from edgesr_ros.core.networks.torch_network import TorchNetwork
    from edgesr_ros.core.networks.torch_runner import choose_device
    from edgesr_ros.core.networks.torch_weights import load_weights, read_tensors
    from edgesr_ros.core.networks.weight_files import read_arrays
    from edgesr_ros.files.scenes import read_scenes, read_textures
    from edgesr_ros.lab.training import loop

    stages = ["--repair"] * repair + ["--surfaces"] * surfaces + ["--lidar"] * lidar
    if len(stages) > 1:
        raise InputError(f"{' and '.join(stages)} are separate networks; train one at a time.")
    stage, is_pyramid = "".join(stages), surfaces or lidar
    if stage and (method, sensor) != ("fast", "tof"):
        raise InputError(f"{stage} serves --method fast with --sensor tof; leave those two out.")
    if (models or textures) and not is_pyramid:
        raise InputError(
            "--models and --textures serve --surfaces and --lidar; add one, or leave them out."
        )
    fresh_rate = SURFACE_RATE if is_pyramid else FRESH_RATE
    learning_rate = learning_rate or (GENTLE_RATE if start_from else fresh_rate)
    check_output(out, overwrite=overwrite)
    training, validation = loop.split_scenes(read_scenes(scenes))
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    task: loop.Task
    if method == "paper":
        from edgesr_ros.lab.training.paper import PaperTask

        task, variant = PaperTask(int(factor), training, validation, seed), f"--factor {factor}"
    elif repair:
        from edgesr_ros.lab.training.repair import RepairTask

        task, variant = RepairTask(training, validation, seed), "--repair"
    elif is_pyramid:
        from edgesr_ros.lab.simulation.scans import read_scans
        from edgesr_ros.lab.training.lidar import LidarTask
        from edgesr_ros.lab.training.surfaces import SurfaceTask

        torch.set_flush_denormal(True)  # the softmaxes' tails would slow a CPU tenfold
        props = read_scans(models) if models else [], read_textures(textures) if textures else []
        task = (LidarTask if lidar else SurfaceTask)(training, validation, seed, *props)
        variant = (
            stage + " --models MODELS" * bool(models) + " --textures TEXTURES" * bool(textures)
        )
    else:
        from edgesr_ros.lab.training.fast import FastTask

        task, variant = FastTask(sensor, training, validation, seed), f"--sensor {sensor}"
    if start_from:
        path = "" if start_from == "shipped" else start_from
        # Another sensor's weights are a good start too; another network's do not fit.
        model = read_tensors(path)[1].get("model", "") if path else task.model
        if method == "paper" or stage:
            load_weights(task.network, model, path)
        else:
            task.network = TorchNetwork(*read_network(model, path, NARROW, WIDE))
        variant += f" --start-from {Path(start_from).name}"
    place = choose_device(device)
    before = loop.held_out_loss(task, place)
    click.echo(f"Held-out loss before training: {before:.5f}")
    if method == "fast" and not stage and (checkpoint := loop.checkpoint_path(out)).exists():
        stem = read_arrays(checkpoint)[0].get("network/stem.bias", ())
        is_wide = len(stem) == WIDE.layers[0].width
        task.network = TorchNetwork(WIDE if is_wide else NARROW)
    record = {
        "command": f"edgesr train SCENES OUT --method {method} {variant} --steps {steps} "
        f"--learning-rate {learning_rate:g} --seed {seed}",
        "training_scenes": [scene.name for scene in training],
        "validation_scenes": [scene.name for scene in validation],
    }

    schedule = loop.Schedule(steps, learning_rate, seed)
    with progress_bar() as bar:
        row = bar.add_task(task.model, total=steps)
        for progress in loop.train(task, schedule, out, record, place):
            bar.update(row, completed=progress.step, description=f"loss {progress.loss:.4f}")
            if progress.validation_loss is not None:
                bar.print(f"step {progress.step}: validation loss {progress.validation_loss:.5f}")
    after = loop.held_out_loss(task, place)
    click.echo(f"Held-out loss after training: {after:.5f}, from {before:.5f}\nWrote {out}")
    if not after <= before:
        click.echo(
            "Warning: these weights are worse on the held-out scenes than those they started from. "
            "Lower --learning-rate, add scenes, and check that no disparity.png holds depth.",
            err=True,
        )
