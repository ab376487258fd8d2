"""Imports run one way, as docs/architecture.md says."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "lib/gigsignal"
LAYERS = [
    {"errors", "spreadsheet"},
    {"numerics", "settings", "simulate"},
    {"spark"},
    {"inputs"},
    {"history", "models"},
    {"hiring", "reputation"},
    {"matching"},
    {"kinds"},
    {"lake"},
    {"serving"},
    {"answers", "report", "tracking"},
    {"pipeline"},
    {"studies"},
    {"api"},
    {"cli"},
    {"jobs", "__main__", "__init__"},
]
LEVEL = {room: level for level, rooms in enumerate(LAYERS) for room in rooms}


def imports():
    """Each import from one room of the package into another: the file, its room, and the room that it imports."""
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            parts = node.module.split(".") if isinstance(node, ast.ImportFrom) else [""]
            if parts[0] == "gigsignal" and parts[1] != own:
                yield path, own, parts[1]


def test_a_room_imports_only_from_those_below_it():
    assert [(path.name, other) for path, own, other in imports() if LEVEL[other] >= LEVEL[own]] == []


def test_the_pipeline_and_the_lake_import_no_kind_of_model():
    assert not [
        path for path, own, other in imports() if own in ("pipeline", "lake") and other in LAYERS[5] | LAYERS[6]
    ]
