"""Pairs the files of a colour folder and a depth folder by their names."""

import glob
from pathlib import Path
from typing import NamedTuple

from edgesr_ros.errors import InputError

_COLOR_SUFFIXES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".webp"
_DEPTH_SUFFIXES = ".png", ".tif", ".tiff", ".pgm", ".npy"


class NamedPair(NamedTuple):
    name: str  # the path within each folder, without its suffix
    color: Path
    depth: Path


def match_names(color_folder: Path, depth_folder: Path) -> tuple[list[NamedPair], str]:
    """The pairs, subfolders included, and a warning about the files without a partner."""
    outer, inner = sorted(folder.resolve() for folder in (color_folder, depth_folder))
    if inner.is_relative_to(outer):
        raise InputError(f"{color_folder} and {depth_folder} overlap; give two separate folders.")
    colors, depths = (
        _by_name(color_folder, _COLOR_SUFFIXES),
        _by_name(depth_folder, _DEPTH_SUFFIXES),
    )
    pairs = [NamedPair(name, colors[name], depths[name]) for name in sorted(colors.keys() & depths)]
    if not pairs:
        raise InputError(
            f"No image in {color_folder} has the name of one in {depth_folder}; name each pair "
            "alike, as in 0001.jpg and 0001.png."
        )
    single = [colors.get(name) or depths[name] for name in sorted(colors.keys() ^ depths.keys())]
    if not single:
        return pairs, ""
    return pairs, f"Files without a partner are left out: {len(single)}, such as {single[0]}."


def _by_name(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    # Unlike pathlib, it follows linked folders, and leaves out hidden files such as ._0001.png.
    for inner in map(Path, sorted(glob.glob("**", root_dir=folder, recursive=True))):  # noqa: PTH207
        if (path := folder / inner).suffix.lower() not in suffixes or not path.is_file():
            continue
        if (first := files.setdefault(inner.with_suffix("").as_posix(), path)) != path:
            raise InputError(f"{first} and {path} have one name; remove one of them.")
    return files
