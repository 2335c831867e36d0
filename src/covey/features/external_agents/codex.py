"""Reading what Codex and its hook say. The machine sets the hook up, in `agents/codex.py`."""

import re

from covey.features.external_agents.wire import dig
from covey.machine.interface.agents import BEFORE_COMMAND

ASKS_FOR_EDITS = "read-only"
LIST_HOOKS = "_codex/hooks/list"

_PATCH = re.compile(r"apply_patch <<'(\w+)'\n(?:(?!\1$).*\n)*\1\n?", re.MULTILINE)


def runs_the_hook(listing: object) -> bool:
    """For an answer to `LIST_HOOKS`."""
    return any(
        BEFORE_COMMAND in str(dig(hook, "command")) and dig(hook, "trustStatus") == "trusted"
        for hook in dig(listing, "hooks") or []
    )


def as_command(told: str) -> str:
    """The hook is told of a call of the tool `apply_patch` by its bare patch."""
    if not told.lstrip().startswith("*** Begin Patch"):
        return told
    return f"apply_patch <<'END_OF_PATCH'\n{told.strip()}\nEND_OF_PATCH"


def is_patch(command: str) -> bool:
    """Codex runs no shell for such a command. In the mode `ASKS_FOR_EDITS` it asks for an edit."""
    return _PATCH.fullmatch(command) is not None
