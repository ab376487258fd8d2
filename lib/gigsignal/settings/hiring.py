"""Settings under `hiring`."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from gigsignal.settings.group import SettingsGroup, Shares, SplitBy
from gigsignal.settings.input_tables import ColumnKind
from gigsignal.settings.own_columns import OwnColumn
from gigsignal.settings.recipe import NetworkRecipe, Recipe


class NetworkSettings(SettingsGroup):
    hidden: tuple[PositiveInt, ...] = Field(default=NetworkRecipe.hidden, min_length=1)
    """The width of each hidden layer."""
    members: PositiveInt | None = NetworkRecipe.members
    """Networks in the ensemble. By default 3, or 2 from 30,000 training pools."""
    epochs: PositiveInt | None = NetworkRecipe.epochs
    """Passes over the training pools. By default 3; under 30,000 pools, 8 are tried too if the third still helped."""
    batch_size: PositiveInt | None = NetworkRecipe.batch_size
    """Pools in a step. By default a 64th of the training pools, from 32 to 512."""
    learning_rate: float = Field(default=NetworkRecipe.learning_rate, gt=0, le=0.1)
    """The peak of the one-cycle schedule."""
    weight_decay: float = Field(default=NetworkRecipe.weight_decay, ge=0, le=3)
    """Each step shrinks the weights by this times the learning rate."""
    patience: PositiveInt = NetworkRecipe.patience
    """Training stops after this many epochs without a better validation likelihood."""


class StudySettings(SettingsGroup):
    """The defaults are the paper's."""

    seeds: PositiveInt = 30
    """Networks that Table 5 averages in each category."""
    grid_seeds: PositiveInt = 30
    """Networks that Table 4 averages in each cell."""
    grid_category: str | None = None
    """The category of the grid, t-SNE and sensitivity analysis. By default, the nearest in size to the paper's."""
    layers: tuple[Annotated[int, Field(ge=2)], ...] = Field(default=(2, 3, 4), min_length=1)
    """The grid's depths, counting the output layer. One layer is the logit, which is always fitted."""
    widths: tuple[PositiveInt, ...] = Field(default=(15, 50, 100, 200), min_length=1)
    """The grid's channels per hidden layer."""
    dropouts: tuple[Annotated[float, Field(ge=0, lt=1)], ...] = Field(default=(0.0, 0.1, 0.3, 0.5), min_length=1)
    """The grid's chances of dropping a channel."""
    learning_rates: tuple[PositiveFloat, ...] = Field(default=(0.1, 0.01, 0.001), min_length=1)
    """The grid's SGD learning rates."""
    batch_size: PositiveInt = 64
    """Pools in a step."""
    max_epochs: PositiveInt = 100
    """The most passes that a network gets."""
    patience: PositiveInt = 5
    """A network stops after this many epochs without a better validation likelihood."""
    categories: PositiveInt = 12
    """Table 5 covers this many of the largest categories."""
    max_pools: PositiveInt | None = None
    """If set, the models use at most this many pools of each category and split."""
    inspected_pools: PositiveInt = 1500
    """Test pools behind the t-SNE and the sensitivity analysis."""
    paired_attributes: int = Field(default=4, ge=2)
    """The sensitivity analysis pairs this many of the most influential attributes."""


class HiringSettings(SettingsGroup):
    split: Shares = (0.65, 0.15, 0.2)
    """Shares of pools that train, validate and test. `[1, 0, 0]` fits on everything."""
    split_by: SplitBy = "hash"
    """`hash` of the post, or `time`: the oldest posts train and the newest test."""
    scaling: Literal["pool", "none"] = "pool"
    """The conditional logit's inputs: scaled to [0, 1] within each pool, or left raw."""
    extra_features: tuple[str, ...] = ()
    """Further numeric columns: `NAME` of bids, `posts.NAME` or `contractors.NAME`. Only listed ones are used, because
    others may hold the outcome."""
    categorical_features: tuple[str, ...] = ()
    """The same, for columns of labels."""
    exclude_features: tuple[str, ...] = ()
    """Attributes to leave out."""
    open_days: float = Field(default=30, gt=0, le=3650)
    """Without `posts.closed_at`: a post with no hire stays open for this many days after its last bid."""
    country_match: Literal["pooled", "paper"] = "pooled"
    """`pooled` compares hires with bids, and shares evidence between categories. The study always uses `paper`."""
    cluster_by: Literal["post", "employer"] = "post"
    """The independent units of the logit's robust standard errors."""
    money_attribute: str = Recipe.money_attribute
    """The attribute in whose units willingness to pay is given, when `scaling` is `none`."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to train. `auto` takes a GPU if there is one."""
    memory_gb: PositiveFloat = Recipe.memory_gb
    """Training data up to this size stays on the device. More is read again on every pass."""
    network: NetworkSettings = NetworkSettings()
    study: StudySettings = StudySettings()

    def own_columns(self, table: str | None = None) -> list[OwnColumn]:
        """The listed columns of one input table, or of all."""
        listed = [OwnColumn.listed_as(text, ColumnKind.NUMBER) for text in self.extra_features]
        listed += [OwnColumn.listed_as(text, ColumnKind.LABEL) for text in self.categorical_features]
        return [column for column in listed if table in (None, column.table)]

    def recipe(self, seed: int) -> Recipe:
        network = NetworkRecipe(**self.network.model_dump())
        return Recipe(seed, self.scaling, self.money_attribute, self.device, self.memory_gb, network)
