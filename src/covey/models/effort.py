"""The level of reasoning to ask for, which is the nearest one that the model has."""

import re
from collections.abc import Collection
from typing import Literal, get_args

from covey.protocol.base import Effort

Level = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
LEVELS: tuple[Level, ...] = get_args(Level)


def nearest_level(effort: Effort, levels: Collection[Level]) -> Level | None:
    """None leaves it to the model. Of two that are equally near, the higher one is taken."""
    if effort == "default":
        return None
    wanted = LEVELS.index("none" if effort == "off" else effort)
    offered = [level for level in reversed(LEVELS) if level in levels]
    if effort != "off" and "none" in offered:
        offered.remove("none")
    return min(offered, key=lambda level: abs(LEVELS.index(level) - wanted), default=None)


def levels_ruled_out(words: str, sent: Level) -> frozenset[Level]:
    """The levels that a model lacks, going by its provider's refusal of one."""
    named = {level for level in LEVELS if re.search(rf"(?<![\w-]){level}(?![\w-])", words)}
    if others := named - {sent}:
        return frozenset(LEVELS) - others  # The refusal lists the levels that the model has.
    is_common = sent in ("low", "medium", "high")
    return frozenset(LEVELS if is_common and not named else [sent])
