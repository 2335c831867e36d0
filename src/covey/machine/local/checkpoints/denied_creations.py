"""Holding a command to the deny rules for files that did not exist, on which no mask can stand."""

import os
import secrets
import shutil
from pathlib import Path

from msgspec.structs import replace

from covey.machine.local.access import Access
from covey.machine.local.checkpoints.images import Change
from covey.machine.local.paths import spell
from covey.machine.local.policy.git_changes import git_calls
from covey.machine.local.policy.shell_syntax import parse
from covey.machine.needs import Need, RunCommand
from covey.machine.tools import Output


class DeniedCreations:
    """For one command. A new file leaves the folder only on evidence that the command made it."""

    def __init__(self, access: Access, command: str) -> None:
        self._access = access
        self._command = command
        self._news: list[str] = []
        self._has_failed = False

    @classmethod
    def for_need(cls, access: Access, need: Need) -> "DeniedCreations | None":
        if isinstance(need, RunCommand) and access.policy.has_restrictions():
            return cls(access, need.command)
        return None

    def set_aside(self, folder: Path, changes: list[Change]) -> list[Change]:
        """Returns the changes that stay. It blocks."""
        # What git checks out has been judged beforehand, and must happen whole.
        if not changes or any(call.rewrites_files for call in git_calls(parse(self._command))):
            return changes
        return [change for change in changes if change.before or self._stays(folder, change)]

    def report(self, output: Output) -> Output:
        if not self._news:
            return output
        news = self._news[:10]
        text = "\n".join([output.text, *(f"[{each}]" for each in news)])
        failed = output.failed or self._has_failed
        return replace(output, text=text, failed=failed, warnings=[*output.warnings, *news])

    def _stays(self, folder: Path, change: Change) -> bool:
        path = folder / os.fsdecode(change.path)
        if not (rule := self._access.policy.rule_against_editing(path)):
            return True
        what = f"{spell(path)}, which the user's rule {rule} denies"
        if change.shared or change.moved_in:
            self._news.append(f"{what}, appeared while the command ran. It may be the user's.")
            return True
        self._has_failed = True
        place = self._access.boundaries.outputs / f"denied-{secrets.token_hex(4)}" / path.name
        try:
            place.parent.mkdir(mode=0o700, parents=True)
            shutil.move(path, place)
        except OSError as error:
            self._news.append(f"The command made {what}. It is still there: {error.strerror}.")
            return True
        self._news.append(f"The command made {what}. Covey has moved it to {spell(place)}.")
        return False
