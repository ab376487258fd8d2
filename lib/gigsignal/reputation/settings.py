"""Settings under `reputation`."""

from pydantic import Field

from gigsignal.section import Section, Shares, SplitBy


class ReputationSettings(Section):
    competencies: int = Field(5, ge=1)
    """How many competencies the skills are grouped into."""
    split: Shares = (0.56, 0.1, 0.34)
    """Shares that train, validate and test."""
    split_by: SplitBy = "hash"
    """`hash` of the contractor, or `time`: the oldest contracts train and the newest test."""
