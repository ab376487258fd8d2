"""How to train. `settings/hiring.py` explains each field to users."""

from dataclasses import dataclass

_LARGE_MARKET = 30_000  # Training pools.


@dataclass(frozen=True)
class NetworkRecipe:
    hidden: tuple[int, ...] = (32, 32)
    members: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 0.01
    weight_decay: float = 0.2
    patience: int = 2

    def members_for(self, pools: int) -> int:
        return self.members or (3 if pools < _LARGE_MARKET else 2)

    def schedules(self, pools: int) -> list[int]:
        """The numbers of epochs to try in turn. A large market needs only 3, as each has many steps."""
        return [self.epochs] if self.epochs else [3, 8] if pools < _LARGE_MARKET else [3]

    def batch_size_for(self, pools: int) -> int:
        return self.batch_size or min(max(pools // 64, 32), 512)


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    scaling: str = "pool"
    money_attribute: str = "price"
    device: str = "auto"
    memory_gb: float = 2.0
    network: NetworkRecipe = NetworkRecipe()
