"""Models as JSON: dataclasses of numbers, text, lists and numpy arrays."""

import base64
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return {
            "dtype": value.dtype.str,
            "shape": list(value.shape),
            "data": base64.b64encode(value.tobytes()).decode(),
        }
    return [to_json(item) for item in value] if isinstance(value, list) else value


def from_json(kind: Any, stored: Any) -> Any:
    """Rebuilds a value from its type annotation, so that stored text can never choose which class is built."""
    if stored is None:
        return None
    if get_origin(kind) is UnionType:  # Always `X | None`.
        return from_json(get_args(kind)[0], stored)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: from_json(hint, stored[name]) for name, hint in get_type_hints(kind).items()})
    if kind is np.ndarray:
        return np.frombuffer(base64.b64decode(stored["data"]), stored["dtype"]).reshape(stored["shape"])
    return [from_json(get_args(kind)[0], item) for item in stored] if get_origin(kind) is list else stored
