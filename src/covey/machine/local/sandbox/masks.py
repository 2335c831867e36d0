"""What the person's deny rules take out of a command's view of the file system."""

from pathlib import Path

from msgspec import Struct

from covey.machine.local.sandbox.layout import Access


class MaskError(Exception):
    """The denied files cannot be masked, so nothing may run. The message says why."""


class Masks(Struct, frozen=True):
    """Real paths that exist. The policy works them out, for one command or for one agent."""

    hidden: dict[Path, str] = {}
    """Each with the text of the rule that denies it, as in `read_only`."""
    read_only: dict[Path, str] = {}
    pinned: list[Path] = []
    """Folders that may not be renamed, since a rule finds its files by their names."""
    replaced: dict[Path, Path] = {}
    """Files in whose place the command sees another."""

    def __bool__(self) -> bool:
        return bool(self.hidden or self.read_only)

    def accesses(self) -> dict[Path, Access]:
        return dict.fromkeys(self.read_only, Access.READ) | dict.fromkeys(
            self.hidden, Access.HIDDEN
        )

    def laid_over(
        self, mounts: list[tuple[Path, Access]], elsewhere: Access
    ) -> list[tuple[Path, Access]]:
        """The mounts with these masks, outermost first. A mask never opens what they keep closed.

        `elsewhere` is the access to what no mount covers.
        """
        if not self:
            return mounts
        given = dict(mounts)

        def access_to(path: Path) -> Access:
            return next((given[it] for it in (path, *path.parents) if it in given), elsewhere)

        pins = {path: Access.WRITE for path in self.pinned if access_to(path) is Access.WRITE}
        masked = {}
        for path, access in (pins | given).items():
            around = {path, *path.parents}
            if around.isdisjoint(self.hidden):
                is_closed = access is Access.WRITE and not around.isdisjoint(self.read_only)
                masked[path] = Access.READ if is_closed else access
        for path in self.read_only:
            if access_to(path) is Access.WRITE and self.hidden.keys().isdisjoint(path.parents):
                masked[path] = Access.READ
        for path in self.hidden:
            if access_to(path) is not Access.HIDDEN or path in given:
                masked[path] = Access.HIDDEN
        return sorted(masked.items(), key=lambda mount: len(mount[0].parts))

    def explain(self, complaints: str) -> list[str]:
        """The rules for the files that a command has complained of, a sentence each."""
        rules = (self.read_only | self.hidden).items()
        named = {rule: path for path, rule in rules if path.name in complaints}
        return [f"The user's rule {rule} denies {path}." for rule, path in named.items()]
