"""Upgrades a model that was stored in format 1.

Its competencies, HMMs, skill offsets, newcomer's rating, baselines and split carry over. Its blend's weights cannot,
because they let a better rating lower a reputation. Fixed weights stand in for them until the model is trained again.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from gigsignal.reputation.blend import END_MARGIN, IDLE_POWER, PUBLISHED
from gigsignal.reputation.signals import Usual

_WEIGHTS = {
    **{"rating_medium": 0.3, "rating_long": 0.2, "rating_months": 0.25, "skill_rating_short": 0.2},
    **{"strict_employer_medium": 0.3, "hard_weeks_medium": 0.2},
    **{"skills_level_weeks": 0.6, "skills_level_months": 0.2, "skills_level_years": 0.4},
}
_LIFT = 0.2  # In standard deviations of a rating. It makes up for the bend at the top of the scale.
_SKILL_PRIOR = 19.0
_WARNING = (
    "The reputation model was trained by gigsignal 0.1.0, so it scores with fixed weights in place of its own, which "
    "let a better rating lower a reputation. `gigsignal run` learns new ones, and makes a forward trial."
)


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    norms, old, baselines = stored["norms"], stored["aggregation"], stored["baselines"]
    spread, newcomer = norms["spread"], float(np.dot(norms["weights"][-1], old["entry"]))
    experienced = norms["mean"] + _LIFT * spread
    blend = {
        "usual": asdict(Usual(norms["mean"], spread, baselines["prior_tasks"])),
        "newcomer": newcomer,
        # With experience, a contractor of usual ratings rises from a newcomer's level to the usual one.
        "weights": _WEIGHTS | {"experience": (experienced - newcomer) / spread},
        "skill_offsets": spread * np.array(old["blend"]["offsets"])[:, 0],
        "idle_power": IDLE_POWER,
        "end_margin": spread * END_MARGIN,
    }
    aggregation = {
        "blends": {PUBLISHED: blend},
        "deflations": {PUBLISHED: stored["deflation"] | {"center": (newcomer + experienced) / 2}},
        "uncertainty": {"kalman": old["kalman"], "spread": spread, "skill_prior": _SKILL_PRIOR},
        "baselines": baselines,
    }
    return stored | {"aggregation": aggregation, "warnings": [_WARNING, *stored["warnings"]]}
