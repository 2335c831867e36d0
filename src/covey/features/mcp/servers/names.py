"""Names that every provider accepts, for what servers may name as they like."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

MAX_LENGTH = 64


def full_names(pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """`mcp__SERVER__NAME` for each server and name. The order of the pairs makes no difference."""
    wanted = {(server, name): f"mcp__{server}__{name}" for server, name in pairs}
    legal = {pair: re.sub("[^A-Za-z0-9_-]", "_", name) for pair, name in wanted.items()}
    as_wanted, as_legal = Counter(wanted.values()), Counter(legal.values())

    def choose(pair: tuple[str, str]) -> str:
        name = legal[pair]
        # A name that needed no change keeps it, or a new tool could take over another's rules.
        rivals = as_wanted if name == wanted[pair] else as_legal
        if len(name) <= MAX_LENGTH and rivals[name] == 1:
            return name
        digest = hashlib.sha256("\0".join(pair).encode()).hexdigest()[:8]
        return f"{name[: MAX_LENGTH - len(digest) - 1]}_{digest}"

    return {pair: choose(pair) for pair in wanted}
