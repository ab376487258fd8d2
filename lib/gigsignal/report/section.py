"""One part of a page."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """Plain text throughout: the page escapes it. A section without data has only a text that says why."""

    title: str
    text: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None
