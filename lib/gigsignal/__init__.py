"""Hiring probabilities and skill-specific reputations for freelance marketplaces."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the numerical cores load without Spark and `--help` loads almost nothing.
_PUBLIC = {
    "api": ("run", "run_stage", "score", "study"),
    "pipeline.feasibility": ("check",),
    "pipeline.maintenance": ("forget", "rollback"),
    "lake.functions": ("register",),
    "settings.root": ("Settings",),
    "settings.loading": ("load_settings",),
    "errors": ("GigsignalError",),
    "pipeline.run": ("open_run",),
    "lake.published": ("open_published",),
    "serving.scorer": ("load_scorer",),
    "answers.post": ("explain_post",),
    "answers.contractor": ("explain_contractor",),
    "answers.advice": ("advise",),
    "answers.expertise": ("expertise",),
    "answers.invitations": ("invite", "openings"),
}
__all__ = [name for names in _PUBLIC.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _PUBLIC.items():
        if name in names:
            return getattr(import_module(f"gigsignal.{module}"), name)
    raise AttributeError(f"module 'gigsignal' has no attribute '{name}'")
