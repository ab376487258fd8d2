"""The look that the report's figures share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, GREY = "#2166ac", "#b4bdc9"


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """Makes a figure of this size in inches. Margins are fixed, because a layout engine would draw it twice."""
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0.7 / width, 0.5 / height, 1 - 0.95 / width, 1 - 0.6 / height))
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    return figure, axes
