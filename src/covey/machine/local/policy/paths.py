"""One judgement of paths, for every file tool and for the files that a command names."""

import os
from pathlib import Path

from msgspec import Struct

from covey.machine.local.boundaries import Boundaries
from covey.machine.local.paths import spell
from covey.machine.local.policy.patterns import PathPattern
from covey.machine.local.policy.rules import RuleBook
from covey.machine.local.policy.verdicts import Deny, Doubt
from covey.protocol.base import Mode


class PathJudge(Struct, frozen=True):
    """Every path given to it must be a real path."""

    rules: RuleBook
    boundaries: Boundaries
    mode: Mode

    def objection_to_read(self, path: Path) -> Deny | Doubt | None:
        return self._objection(path, ("read",))

    def objection_to_edit(self, path: Path) -> Deny | Doubt | None:
        """An edit shows what is in the file, so what restricts reads restricts edits too."""
        return self._objection(path, ("read", "edit"))

    def may_read_all_below(self, folder: Path) -> bool:
        if self.objection_to_read(folder):
            return False
        for hidden in self.boundaries.hidden:
            if hidden.is_relative_to(folder) and os.path.lexists(hidden):
                return False
        return not self.rules.objection(
            ("read",), PathPattern, lambda pattern: pattern.may_match_below(folder)
        )

    def grants_edit(self, path: Path) -> bool:
        """Whether the mode or an allow rule lets an edit run, if nothing objects to it."""
        if self.mode in ("plan", "full"):
            return self.mode == "full"
        if self.mode == "auto" and self.boundaries.is_editable(path):
            return True
        # `edit(**)` must not reach `.git/hooks`: a rule has to name what is protected.
        return any(
            pattern.matches(path)
            and (self.is_protected(pattern.base) or not self.is_protected(path))
            for _, pattern in self.rules.select("allow", ("edit",), PathPattern)
        )

    def in_folder(self, path: Path) -> bool:
        return self.boundaries.in_folder(path)

    def is_protected(self, path: Path) -> bool:
        return self.boundaries.is_protected(path)

    def _objection(self, path: Path, kinds: tuple[str, ...]) -> Deny | Doubt | None:
        if self.mode != "full" and self.boundaries.is_hidden(path):
            return Deny(
                f"{spell(path)} is hidden in {self.mode} mode, as it may hold credentials or "
                "Covey's own data. Do not work around it."
            )
        return self.rules.objection(kinds, PathPattern, lambda pattern: pattern.matches(path))
