"""Reads small text files: YAML, OpenCV's formats, and camera_calibration's ost.txt.

cv2.FileStorage reads only the files with base64 data, once a standard parser has accepted them.
It refuses or misreads many edits by hand, and version 4 crashes on deeply nested input.
"""

import gzip
import json
import os
import re
import stat
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from edgesr_ros.errors import InputError

MAX_BYTES = 1 << 20
_OST_IMAGE = re.compile(r"(?m)^\s*\[image\]\s*$")
_BASE64 = re.compile(r'!!binary|\$base64\$|type_id="binary"')
_LONG_INTEGER = re.compile(r"(?<![\w.+/])\d{10,}(?![\w.+/=])")

Document = dict[str, Any]


class _YamlList(list[Any]):
    """Records items written like `0,25`, which may be one number with a decimal comma."""

    commas: tuple[str, ...] = ()


def read_yaml(path: Path) -> Document:
    """YAML 1.2, where 1e-3 is a number; a key given twice is refused."""
    first, *others = read_documents(path)
    if others:
        raise InputError(f"{path} holds several documents; remove the `---` between them.")
    return first


def read_documents(path: Path) -> list[Document]:
    """The file's non-empty documents. There is at least one."""
    content = _read(path)
    try:
        # Text that was copied from a web page has no-break spaces.
        text = content.decode(json.detect_encoding(content)).replace("\xa0", " ")
        text = re.sub(r"\r\n?", "\n", text)
        if text.lstrip().startswith("<"):
            documents = [_from_xml(ElementTree.fromstring(text.lstrip()))]
        elif _OST_IMAGE.search(text):
            documents = list(map(_from_ost, _OST_IMAGE.split(text)[1:]))
        else:
            yaml = YAML(typ="safe", pure=True)
            yaml.Constructor = _Constructor
            documents = list(yaml.load_all(_standard_yaml(text)))
        if _BASE64.search(text):
            # OpenCV 4.11 hangs on an integer beyond 32 bits, but not on the same value as a float.
            text = _LONG_INTEGER.sub(r"\g<0>.0", text)
            storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
            documents = [_from_opencv(storage.root())]
    # The parser lets Python's own errors through, as for a date of month 13 or a list as a key.
    except (
        YAMLError,
        SyntaxError,
        RecursionError,
        ValueError,
        TypeError,
        LookupError,
        AssertionError,
        SystemError,  # OpenCV's constructors wrap cv2.error in this
        cv2.error,
    ) as error:
        fault = " ".join(str(error.__cause__ or error).split())[:300]
        kind = "XML" if isinstance(error, ElementTree.ParseError) else "YAML"
        raise InputError(f"{path} is not valid {kind}; correct it: {fault}") from error
    documents = [document for document in documents if document is not None]
    if not documents or not all(isinstance(document, dict) for document in documents):
        raise InputError(f"{path} holds no `name: value` lines; check that it is the right file.")
    return documents


def split_camera(name: str) -> tuple[str, str]:
    """The file, and the camera that `camchain.yaml#cam1` chooses in it, if any."""
    chosen = re.fullmatch(r"(.+)#(cam\d+)", name)
    return (chosen[1], chosen[2]) if chosen else (name, "")


def _read(path: Path) -> bytes:
    try:
        path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown ~name)
        # A pipe or a device could keep us waiting for ever.
        if is_file := stat.S_ISREG(path.stat().st_mode):
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if content.startswith(b"\x1f\x8b"):
                content = gzip.GzipFile(fileobj=BytesIO(content)).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path} ({error}); copy or save it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except ValueError as error:
        raise InputError(f"Cannot read {str(path)!r} ({error}); check the path.") from error
    if not is_file:
        raise InputError(f"{path} is a folder, a pipe or a device; give an ordinary file.")
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB; check that it is the right file.")
    return content


def _standard_yaml(text: str) -> str:
    """Removes what only OpenCV accepts: `%YAML:1.0`, comments in JSON, and escaped apostrophes."""
    if "opencv-matrix" in text:
        text = re.sub(r"(?<!\\)\\'", "'", text)
    return re.sub(r"(?m)^(%YAML[: ]1\.0| *//)", "#", text)


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    words = (element.text or "").replace('"', "").split()
    return words[0] if len(words) == 1 and element.tag != "data" else words


def _from_opencv(node: cv2.FileNode) -> Any:
    if node.isMap():
        return {name: _from_opencv(node.getNode(name)) for name in node.keys()}  # noqa: SIM118
    if node.isSeq():
        return [_from_opencv(node.at(n)) for n in range(node.size())]
    return node.string() if node.isString() else node.real()


def _from_ost(text: str) -> Document:
    """Each field is a line with its name, then its numbers. Four distortion terms mean fisheye."""
    blocks = re.split(r"(?m)^\s*([A-Za-z][A-Za-z ]*?)\s*$", re.sub(r"#.*|\[.*\]", "", text))
    fields = {name: values.split() for name, values in zip(blocks[1::2], blocks[2::2], strict=True)}
    is_fisheye = len(fields.get("distortion", ())) == 4
    return {
        "resolution": [*fields.get("width", ()), *fields.get("height", ())],
        "camera_matrix": fields.get("camera matrix"),
        "distortion_model": "equidistant" if is_fisheye else "plumb_bob",
        "distortion_coefficients": fields.get("distortion"),
        "rectification_matrix": fields.get("rectification"),
        "projection_matrix": fields.get("projection"),
    }


class _Constructor(SafeConstructor):
    def listed(self, node: Any) -> Iterator[_YamlList]:
        yield (items := _YamlList())
        items.extend(self.construct_sequence(node))
        touching = (
            f"{a.value},{b.value}"
            for a, b in pairwise(node.value)
            if a.id == b.id == "scalar" and b.start_mark.index == a.end_mark.index + 1
        )
        pattern = r"[-+]?\d+,\d+([eE][-+]?\d+)?"
        items.commas = tuple(text for text in touching if re.fullmatch(pattern, text))


_Constructor.add_constructor("tag:yaml.org,2002:seq", _Constructor.listed)
for _tag in ("opencv-matrix", "opencv-nd-matrix"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _Constructor.construct_yaml_map)
