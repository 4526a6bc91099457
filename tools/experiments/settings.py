"""What every experiment is given, and what it gives back."""

from dataclasses import dataclass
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
