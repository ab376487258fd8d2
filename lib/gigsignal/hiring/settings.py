"""Settings under `hiring`."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from gigsignal.hiring.model.recipe import NetworkRecipe, Recipe
from gigsignal.section import Section, Shares, SplitBy


class NetworkSettings(Section):
    hidden: tuple[PositiveInt, ...] = Field(NetworkRecipe.hidden, min_length=1)
    """The width of each hidden layer."""
    members: PositiveInt | None = NetworkRecipe.members
    """Networks in the ensemble. By default, fewer on larger markets."""
    epochs: PositiveInt | None = NetworkRecipe.epochs
    """Passes over the training pools. By default, fewer on larger markets."""
    batch_size: PositiveInt | None = NetworkRecipe.batch_size
    """Pools in a step. By default, more on larger markets."""
    learning_rate: PositiveFloat = NetworkRecipe.learning_rate
    """The peak of the one-cycle schedule."""
    patience: PositiveInt = NetworkRecipe.patience
    """Training stops after this many epochs without a better validation likelihood."""


class HiringSettings(Section):
    split: Shares = (0.65, 0.15, 0.2)
    """Shares of pools that train, validate and test. `[1, 0, 0]` fits on everything."""
    split_by: SplitBy = "hash"
    """`hash` of the post, or `time`: the oldest posts train and the newest test."""
    scaling: Literal["pool", "none"] = "pool"
    """The conditional logit's inputs: scaled to [0, 1] within each pool, or left raw."""
    extra_features: tuple[str, ...] = ()
    """Further numeric columns of `bids`. Only listed ones are used, because others may hold the outcome."""
    exclude_features: tuple[str, ...] = ()
    """Attributes to leave out."""
    money_attribute: str = Recipe.money_attribute
    """The attribute in whose units willingness to pay is given, when `scaling` is `none`."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to train. `auto` takes a GPU if there is one."""
    memory_gb: PositiveFloat = Recipe.memory_gb
    """Training data up to this size stays on the device. More is read again on every pass."""
    network: NetworkSettings = NetworkSettings()

    def recipe(self, seed: int) -> Recipe:
        network = NetworkRecipe(**self.network.model_dump())
        return Recipe(seed, self.scaling, self.money_attribute, self.device, self.memory_gb, network)
