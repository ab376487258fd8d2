"""Reads settings from a YAML file and `key=value` overrides."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from gigsignal.errors import SettingsError
from gigsignal.settings.group import did_you_mean, dotted_items
from gigsignal.settings.root import Settings

_QUICK_STUDY = {
    "hiring.study": {
        "seeds": 3,
        "grid_seeds": 1,
        "layers": [2, 4],
        "widths": [15, 100],
        "dropouts": [0, 0.3],
        "learning_rates": [0.1, 0.01],
        "max_epochs": 15,
        "patience": 3,
        "max_pools": 2000,
        "inspected_pools": 300,
    },
    "reputation.study": {"starts": 3, "sample_tasks": 10_000},
}


def load_settings(
    config: str | Path | None = None, overrides: Sequence[str] = (), *, quick_study: bool = False, **given: Any
) -> Settings:
    """Settings from a YAML file, then keyword arguments, then `key=value` overrides. Reports all faults at once.

    `quick_study` shrinks the study to a laptop's size, over the file and under the rest.
    """
    try:
        tree = _parse(Path(config).read_text(encoding="utf-8-sig"), str(config)) or {} if config else {}
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Cannot read the settings file {config}: {error}") from None
    if not isinstance(tree, dict):
        raise SettingsError(f"{config} must hold settings as `name: value` lines.")
    given = {key: str(value) if isinstance(value, Path) else value for key, value in given.items() if value is not None}
    merged: dict[str, Any] = {}
    layers = [tree, _QUICK_STUDY if quick_study else {}, given, *(dict([_override(item)]) for item in overrides)]
    for key, value in (leaf for layer in layers for leaf in dotted_items(layer)):
        *parents, last = _path(key)
        branch = merged
        for parent in parents:
            if not isinstance(branch.get(parent), dict):
                branch[parent] = {}
            branch = branch[parent]
        branch[last] = value
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        raise SettingsError("\n".join(map(_describe, error.errors()))) from None


def declared_settings(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting's dotted name and declaration."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from declared_settings(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _path(key: str) -> list[str]:
    """The parts of a dotted name. A Spark option or a skill, such as `node.js`, keeps its own dots."""
    maps = [prefix for prefix in ("spark.", "inputs.skill_aliases.") if key.startswith(prefix)]
    return key.split(".", maps[0].count(".") if maps else -1)


def _parse(text: str, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise SettingsError(f"{origin} is not valid YAML (quote a value that holds punctuation): {error}") from None


def _override(assignment: str) -> tuple[str, Any]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise SettingsError(f"--set takes key=value, not '{assignment}'.")
    # A lone comma is the natural way to give a decimal mark, but it is not YAML.
    return key.strip(), value if value == "," else _parse(value, f"--set {key}")


def _describe(error: Any) -> str:
    name = ".".join(str(part) for part in error["loc"] if not isinstance(part, int))
    if error["type"] == "extra_forbidden":
        typed = next(dotted_items({name: error["input"]}))[0]
        return did_you_mean("The setting ", typed, [known for known, _ in declared_settings()])
    message = error["msg"].removeprefix("Value error, ")
    return f"The setting {name} cannot be {error['input']!r}: {message}." if name else message
