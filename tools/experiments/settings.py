"""What every experiment is given, and what it gives back."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypedDict

# Values that JSON can hold.
Numbers = dict[str, Any]
Size = Literal["tiny", "small", "full"]


class Placement(TypedDict):
    """Keywords for hullscope's calls."""

    device: str
    threads: int | None


@dataclass(frozen=True)
class Settings:
    size: Size
    # None takes the data sets from torchvision.
    data: Path | None
    seed: int
    placement: Placement
    # How many times Figures 2 and 6 train each network, with consecutive seeds.
    trainings: int = 1

    def for_each_training(self) -> list["Settings"]:
        return [replace(self, seed=self.seed + i) for i in range(self.trainings)]
