"""The kinds of model. The pipeline, the lake and the report loop over these, and name none of them."""

from gigsignal.hiring.kind import Hiring
from gigsignal.matching.kind import Matching
from gigsignal.models.kind import ModelKind
from gigsignal.reputation.kind import Reputation

KINDS: tuple[ModelKind, ...] = (Hiring(), Reputation(), Matching())
