"""Standing instructions to agents: the person's own, a project's, and those of its subfolders."""

import os
import re
from collections.abc import Iterable
from copy import copy
from pathlib import Path

from covey.common.worktree_paths import original, persons_own
from covey.machine.interface.workspace import Instructions
from covey.machine.local.files.globs import Glob
from covey.machine.local.paths import Readable, folders_down_to, real, spell
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.setup.front_matter import MarkdownFile
from covey.machine.local.setup.guidance import (
    MAX_BYTES,
    Found,
    Problem,
    garbled,
    markdown_below,
    read_guidance,
)
from covey.settings.agent_homes import claude_home, codex_home

MAX_HOPS = 5
MAX_TOTAL = 200_000
"""Once the instructions have this many characters, no further file is read."""

_ALTERNATIVES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(^ {0,3}\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |\S)+)")


def find_instructions(
    settings: LocalSettings, cwd: Path, readable: Readable
) -> Found[Instructions]:
    """The person's, then those of each folder from the repository's root down to `cwd`. Blocks."""
    return _Collector(settings, cwd, readable).at_start()


class PathInstructions:
    """Finds those that apply to a path, beyond what `find_instructions` gives. For one turn."""

    def __init__(self, settings: LocalSettings, cwd: Path) -> None:
        self._settings = settings
        self._cwd = cwd
        self._start: _Collector | None = None

    def find(self, paths: Iterable[Path], readable: Readable) -> list[Instructions]:
        """The paths are real ones. It blocks."""
        if (start := self._start) is None:
            start = _Collector(self._settings, self._cwd, readable)
            start.at_start()
            self._start = start
        collector = start.continued(readable)
        for path in paths:
            collector.add_for(persons_own(path))
        return collector.found.items[len(start.found.items) :]


class _Collector:
    def __init__(self, settings: LocalSettings, cwd: Path, readable: Readable) -> None:
        self.found: Found[Instructions] = Found()
        self._settings = settings
        self._readable = readable
        self._folders = folders_down_to(persons_own(cwd))
        self._root = self._folders[0]
        self._own = [real(each) for each in (settings.home.path, claude_home(), codex_home())]
        self._taken: set[Path] = set()
        self._visited: set[Path] = set()
        self._for_paths: list[tuple[Path, Path, list[Glob]]] = []
        """Each file of `.claude/rules/` that has `paths`, with the folder at which they start."""

    def at_start(self) -> Found[Instructions]:
        codex = (codex_home() / name for name in _ALTERNATIVES[:2])
        own = [self._settings.home.path / "AGENTS.md", claude_home() / "CLAUDE.md", *codex]
        self._add_first(own)
        self._add_rules(claude_home() / "rules", self._root)
        for folder in self._folders:
            self._add_folder(folder)
        return self.found

    def continued(self, readable: Readable) -> "_Collector":
        """A copy to add to, which leaves this one as it is."""
        other = copy(self)
        other.found, other._readable = Found(list(self.found.items)), readable
        other._taken, other._visited = set(self._taken), set(self._visited)
        other._for_paths = list(self._for_paths)
        return other

    def add_for(self, path: Path) -> None:
        if not path.is_relative_to(self._root):
            return
        folder = self._root
        for name in path.relative_to(self._root).parts:
            folder /= name
            if "node_modules" not in folder.parts and os.path.isdir(folder):
                self._add_folder(folder)
        for file, start, globs in self._for_paths:
            if path.is_relative_to(start):
                name = str(path.relative_to(start))
                if any(glob.matches(name) for glob in globs):
                    self._add(file)

    def _add_folder(self, folder: Path) -> None:
        if folder in self._visited:
            return
        self._visited.add(folder)
        self._add_first([folder / name for name in _ALTERNATIVES])
        self._add(folder / ".claude" / "CLAUDE.md")
        self._add_rules(folder / ".claude" / "rules", folder)
        # Git ignores this one, so a worktree has none of its own.
        local = folder / "CLAUDE.local.md"
        self._add(local if os.path.lexists(local) else original(folder) / local.name)

    def _add_first(self, files: list[Path]) -> None:
        """Add the first of these files that exists, and any later one that imports it.

        People keep one text under several names, and it must not be loaded twice.
        """
        chosen = None
        for file in filter(os.path.lexists, files):
            if chosen is None:
                chosen = file if self._add(file) else None
            elif real(chosen) in map(real, _imports(file, self._read(file))):
                self._add(file)
            elif real(file) not in self._taken:
                self.found.remarks.append(Problem(file, f"{spell(chosen)} takes its place."))

    def _add_rules(self, top: Path, start: Path) -> None:
        for file in markdown_below(top):
            patterns = MarkdownFile.parse(self._read(file)).names("paths")
            if not patterns:
                self._add(file)
                continue
            try:
                self._for_paths.append((file, start, list(map(Glob, patterns))))
            except OSError as error:
                self.found.problems.append(Problem.of(file, error))
            else:
                why = f"It is loaded once the agent works on {', '.join(patterns)}."
                self.found.remarks.append(Problem(file, why))

    def _add(self, file: Path, hops: int = 0) -> bool:
        """Tells whether the file's text is among the instructions now."""
        if not os.path.lexists(file):
            return False
        if (target := real(file)) in self._taken:
            return True
        if sum(len(each.text) for each in self.found.items) >= MAX_TOTAL:
            cause = f"Left out, because the instructions before it have {MAX_TOTAL:,} characters."
            self.found.problems.append(Problem(file, cause))
            return False
        text = self._read(file)
        if not text:
            return False
        self._taken.add(target)
        may_hold_secrets = hops > 0 or target.suffix != ".md"
        self.found.items.append(Instructions(Path(spell(file)), text, may_hold_secrets))
        for imported in _imports(file, text):
            if objection := self._objection_to_import(file, imported, hops):
                self.found.problems.append(Problem(imported, objection))
            elif os.path.isfile(imported):
                self._add(imported, hops + 1)
            elif imported.suffix == ".md":
                why = f"{spell(file)} imports it, but there is no such file."
                self.found.remarks.append(Problem(imported, why))
        return True

    def _objection_to_import(self, file: Path, imported: Path, hops: int) -> str | None:
        """A stranger's project must not have the person's other files sent to a provider."""
        if not os.path.isfile(imported) or real(imported) in self._taken:
            return None
        if hops == MAX_HOPS:
            return f"Left out, because imports are followed only {MAX_HOPS} deep."
        project = (self._root, original(self._root))
        leaves = _is_in(file, project) and not _is_in(real(imported), project)
        if (
            leaves
            and not _is_in(file, self._own)
            and not self._settings.trust.is_trusted(self._root)
        ):
            remedy = f"covey trust {spell(original(self._root))}"
            return f"Left out until you run `{remedy}`, because it is outside the project."
        return None

    def _read(self, file: Path) -> str:
        def readable(target: Path) -> bool:
            is_own = target.suffix == ".md" and _is_in(target, self._own)
            return (is_own and not file.is_relative_to(self._root)) or self._readable(target)

        try:
            text, is_cut = read_guidance(file, readable)
            cut = Problem(file, f"Only the first {MAX_BYTES} bytes are used.")
            problem = cut if is_cut else garbled(file, text)
        except OSError as error:
            text, problem = "", Problem.of(file, error)
        if problem and problem not in self.found.problems:
            self.found.problems.append(problem)
        return text.strip()


def _imports(file: Path, text: str) -> list[Path]:
    """What follows each `@` outside of code, as a path. One that names no file is not an import."""
    names = (name.replace("\\ ", " ") for name in _IMPORT.findall(_CODE.sub(" ", text)))
    bare = (
        name.partition("#")[0].rstrip(".,;:!?)*\u3002\uff0c") for name in names if "\0" not in name
    )
    paths = (file.parent / os.path.expanduser(name) for name in dict.fromkeys(bare) if name)
    return [Path(os.path.normpath(path)) for path in paths]


def _is_in(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))
