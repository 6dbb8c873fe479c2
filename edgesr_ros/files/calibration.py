"""Calibration files, as ROS's tools, OpenCV, Kalibr and rtabmap write them."""

import re
import reprlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edgesr_ros.errors import InputError

# Each field's names, in lower case and without underscores.
_K = "cameramatrix", "k", "intrinsicmatrix", "mtx"
_D = "distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "dist", "d"
_SIZE = "resolution", "imagesize", "cameraresolution"
_USUAL_TERMS = 4, 5, 8, 12, 14

_Fields = dict[str, Any]
_DECIMAL_CURE = "write numbers with decimal points, and a comma and a space between them."


class Roi(NamedTuple):
    x_offset: int = 0
    y_offset: int = 0
    width: int = 0
    height: int = 0


_WHOLE_IMAGE = Roi()


@dataclass(frozen=True)
class CameraInfo:
    """The numbers of a CameraInfo message. The size is 0x0 where a file gives none."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...] = ()
    distortion_model: str = ""
    r: tuple[float, ...] = ()
    p: tuple[float, ...] = ()
    binning_x: int = 0
    binning_y: int = 0
    roi: Roi = _WHOLE_IMAGE


class CameraEntry(NamedTuple):
    """One camera of a file. Only Kalibr's have a name and a topic."""

    info: CameraInfo
    name: str = ""
    topic: str = ""


def read_calibration(path: str) -> list[CameraEntry]:
    """The cameras in a file. `camchain.yaml#cam1` names one of several."""
    # Imported late, so that the library runs without a YAML parser until it is given a file.
    from edgesr_ros.files.documents import read_documents, split_camera

    file, chosen = split_camera(path)
    documents = read_documents(Path(file))
    if len(documents[-1]) < len(documents[0]):  # `ros2 topic echo` stopped mid-message
        documents.pop()
    try:
        first, *others = (_entries(each, chosen) for each in documents)
    except InputError as error:
        raise InputError(f"The calibration {path} {error}") from error
    if any(other != first for other in others):
        raise InputError(f"{path} holds several calibrations that differ; keep only the right one.")
    return first


def _entries(document: _Fields, chosen: str) -> list[CameraEntry]:
    names = [name for name in document if re.fullmatch(r"cam\d+", str(name))]
    if chosen and chosen not in names:
        raise InputError(f"has no {chosen}; choose {' or '.join(names) or 'the file alone'}.")
    if not names:
        return [CameraEntry(_info(_fields(document)))]
    return [
        _kalibr_entry(name, _fields(document[name])) for name in ([chosen] if chosen else names)
    ]


def _info(fields: _Fields) -> CameraInfo:
    k, d = _first(fields, *_K), _first(fields, *_D)
    # rtabmap omits a rectified camera's distortion. Assume none unless some key looks like it.
    if d is None and not any(re.search(r"dist|coef|lens|^[dkp]\d", name) for name in fields):
        d = []
    if k is None or d is None:
        raise InputError(
            f"lacks {'camera_matrix' if k is None else 'distortion_coefficients'}; give one "
            "camera's file, as camera_calibration, OpenCV, Kalibr or `ros2 topic echo` writes it."
        )
    p = _first(fields, "projectionmatrix", "p")
    # In a file without P, R usually means the rotation between two cameras, so ignore it.
    r = _first(fields, "rectificationmatrix", *(["r"] if p else []))
    roi = _fields(fields.get("roi"))
    return CameraInfo(
        *_size(fields),
        k=_numbers(k, "camera matrix", 9),
        d=_terms(d),
        distortion_model=_model(fields),
        r=_numbers(r, "rectification matrix", 0, 9),
        p=_numbers(p, "projection matrix", 0, 12),
        binning_x=_whole(fields.get("binningx"), "binning_x"),
        binning_y=_whole(fields.get("binningy"), "binning_y"),
        roi=Roi(*(_whole(roi.get(side.replace("_", "")), f"roi {side}") for side in Roi._fields)),
    )


def _kalibr_entry(name: str, fields: _Fields) -> CameraEntry:
    projection, lens = (_text(fields.get(f"{of}model")).lower() for of in ("camera", "distortion"))
    if not (projection and lens):
        raise InputError(
            f"lacks {name}'s camera_model or distortion_model; give Kalibr's camchain."
        )
    if projection != "pinhole" or lens == "fov":
        raise InputError(
            f"models {name} as {projection}-{lens}; calibrate it as pinhole-radtan or "
            "pinhole-equi, or name another camera, as in FILE#cam0."
        )
    fx, fy, cx, cy = _numbers(fields.get("intrinsics"), f"{name} intrinsics", 4)
    k, d = (fx, 0, cx, 0, fy, cy, 0, 0, 1), _terms(_first(fields, *_D))
    _numbers(list(d), f"{name} distortion", 0 if lens == "none" else 4)
    return CameraEntry(CameraInfo(*_size(fields), k, d, lens), name, _text(fields.get("rostopic")))


def _size(fields: _Fields) -> tuple[int, int]:
    sides = _first(fields, "imagewidth", "width"), _first(fields, "imageheight", "height")
    width, height = _numbers(_first(fields, *_SIZE), "image size", 0, 2) or sides
    return _whole(width, "image width"), _whole(height, "image height")


def _model(fields: _Fields) -> str:
    # OpenCV's calibration sample sets a flag; some versions of ROS's tool wrote camera_model.
    is_fisheye = fields.get("fisheyemodel") in (1, "1") or (
        fields.get("cameramodel") in ("equidistant", "fisheye")
    )
    return _text(fields.get("distortionmodel")) or ("equidistant" if is_fisheye else "")


def _terms(matrix: Any) -> tuple[float, ...]:
    """A lens may have any number of terms, so their count alone cannot reveal a decimal comma."""
    terms = _numbers(matrix, "distortion")
    is_usual = len(terms) in _USUAL_TERMS
    for text in (text for row in _rows(matrix) for text in getattr(row, "commas", ())):
        if float(text.partition(",")[2]) or not is_usual:
            raise InputError(f"has {text} in its distortion, one number or two; {_DECIMAL_CURE}")
    shape = _fields(matrix)
    stated = _whole(shape.get("rows"), "rows") * _whole(shape.get("cols"), "cols")
    if stated and any(terms[stated:]) and not is_usual:
        raise InputError(f"has {len(terms)} distortion terms, not {stated}; {_DECIMAL_CURE}")
    return terms


def _rows(matrix: Any) -> list[list[Any]]:
    data = matrix.get("data", matrix) if isinstance(matrix, dict) else matrix
    if not isinstance(data, list):
        return [] if data is None else [[data]]
    return data if all(isinstance(row, list) for row in data) else [data]


def _numbers(matrix: Any, name: str, *counts: int) -> tuple[float, ...]:
    """From a list, a list of rows or a mapping with `data`. `counts` are the lengths allowed."""
    rows = _rows(matrix)
    count = sum(map(len, rows))
    if count not in (counts or range(2 * max(_USUAL_TERMS) + 1)):
        wanted = max(counts or _USUAL_TERMS)
        raise InputError(f"has {count} numbers in its {name}, not {wanted}; {_DECIMAL_CURE}")
    return tuple(_number(value, name) for row in rows for value in row)


def _number(value: Any, name: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"has {reprlib.repr(value)} in its {name}; {_DECIMAL_CURE}") from error


def _whole(value: Any, name: str) -> int:
    number = _number(value or 0, name)
    if not (number.is_integer() and 0 <= number < 2**32):
        raise InputError(f"has {number:g} as its {name}; give a whole number.")
    return int(number)


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else reprlib.repr(value) if value else ""


def _fields(mapping: Any) -> _Fields:
    items = mapping.items() if isinstance(mapping, dict) else ()
    return {str(name).lower().replace("_", ""): value for name, value in items}


def _first(fields: _Fields, *names: str) -> Any:
    return next((fields[name] for name in names if name in fields), None)
