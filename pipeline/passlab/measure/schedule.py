"""The order of a round's runs, and the layout and padding of each.

They depend only on the seed, the program and the round's own name.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

# Every alignment of the initial stack within a page.
_MOST_PADDING = 4096


@dataclass(frozen=True)
class Draw:
    key: str
    layout_seed: int
    padding: int


def draws(seed: int, program: str, round_name: object, keys: Sequence[str]) -> list[Draw]:
    """One for each key, in the order in which they run."""
    chance = random.Random(f"{seed}/{program}/{round_name}")
    return [
        Draw(key, chance.getrandbits(31), chance.randrange(_MOST_PADDING))
        for key in chance.sample(keys, len(keys))
    ]
