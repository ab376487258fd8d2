"""How to train. `hiring.settings` explains each field to users."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NetworkRecipe:
    hidden: tuple[int, ...] = (64, 32)
    members: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 0.005
    weight_decay: float | None = None
    dropout: float = 0.0
    patience: int = 4


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    scaling: str = "pool"
    money_attribute: str = "price"
    device: str = "auto"
    memory_gb: float = 2.0
    network: NetworkRecipe = NetworkRecipe()
