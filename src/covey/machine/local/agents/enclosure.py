"""Holding another agent's process, and all that it starts, to the deny rules for files."""

import os
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.interface.agents import AgentError
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.paths import real
from covey.machine.local.policy.denied_files import DeniedFiles
from covey.machine.local.policy.patterns import ToolPattern
from covey.machine.local.policy.rules import RuleBook
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.sandbox.masks import MaskError, Masks

AGENTS_OWN = (".claude", ".claude.json", ".codex")
"""Under the user's home. An agent needs these to run, so only its calls are kept from them."""


class Enclosure(Struct, frozen=True):
    """It cannot change while the agent runs, so the agent is started again when it differs."""

    launcher: list[str] = []
    """What goes before the agent's command."""
    masks: Masks = field(default_factory=Masks)
    inodes: list[int] = []
    """The inodes of the masked files. A file that an editor has replaced has lost its mask."""
    unmasked: list[Path] = []
    """What may not be read and is not masked: the agent's own means must hide it, if any can."""
    needed_by_git: list[Path] = []
    """The paths of `unmasked` that git could not work without."""
    may_search_web: bool = True

    @classmethod
    async def around(cls, cwd: Path, settings: LocalSettings, processes: Processes) -> "Enclosure":
        book = await in_thread(RuleBook.load, settings, cwd)
        bare = cls(may_search_web=_may_search_web(book))
        if not book.denies_paths:
            return bare
        boundaries = Boundaries(cwd, settings.home, session_id="")
        try:
            denied = await DeniedFiles.find(book, boundaries)
            masks = Masks()
            if (await processes.sandbox()).available:
                masks = await in_thread(_masks, denied, settings.home.path)
        except MaskError as error:
            raise AgentError(f"The agent was not started: {error}.") from None
        unmasked = [path for path in denied.unreadable if path not in masks.hidden]
        return replace(
            bare,
            launcher=await processes.masking_launcher(masks),
            masks=masks,
            inodes=await in_thread(_inodes, masks),
            unmasked=unmasked,
            needed_by_git=list(filter(denied.is_needed_by_git, unmasked)),
        )


def _masks(denied: DeniedFiles, coveys_home: Path) -> Masks:
    """The masks, less the agent's own files and Covey's home, which Codex's hook must read."""
    own = [real(coveys_home), *(real(Path.home() / name) for name in AGENTS_OWN)]

    def without_own(paths: dict[Path, str]) -> dict[Path, str]:
        return {
            path: rule
            for path, rule in paths.items()
            if not any(path.is_relative_to(it) or it.is_relative_to(path) for it in own)
        }

    masks = denied.masks_for_agent()
    return replace(masks, hidden=without_own(masks.hidden), read_only=without_own(masks.read_only))


def _inodes(masks: Masks) -> list[int]:
    paths = filter(os.path.exists, masks.hidden | masks.read_only)
    return [os.stat(path).st_ino for path in paths]


def _may_search_web(book: RuleBook) -> bool:
    """Codex searches at its provider, where no call can be judged."""
    return not book.restricts(("fetch",)) and not book.objection(
        ("tool",), ToolPattern, lambda pattern: pattern.matches("WebSearch", "{}")
    )
