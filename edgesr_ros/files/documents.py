"""YAML that users write."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from edgesr_ros.errors import InputError

MAX_BYTES = 1 << 20


def read_yaml(path: Path) -> dict[str, Any]:
    """YAML 1.2, where 1e-3 is a number; a key given twice is refused."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over 1 MB; check that it is the right file.")
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except (YAMLError, RecursionError) as error:
        fault = " ".join(str(error).split())[:300]
        raise InputError(f"{path} is not valid YAML; correct it: {fault}") from error
    if not isinstance(document, dict):
        raise InputError(f"{path} holds no `name: value` lines; check that it is the right file.")
    return document
