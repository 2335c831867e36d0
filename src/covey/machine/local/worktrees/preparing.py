"""What a new worktree gets besides its commit: ignored files, and a run of the set-up command.

It may be killed at any point, and then done again.
"""

import os
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from itertools import filterfalse
from pathlib import Path

from covey.common.atomic import is_temporary
from covey.common.threads import in_thread
from covey.common.worktree_paths import WORKTREES
from covey.machine.interface.worktrees import Preparation, SetupRun, SetupWatcher
from covey.machine.local.access import Access
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.git import nul_separated
from covey.machine.local.paths import real, spell
from covey.machine.local.secrets.variables import credentials_in
from covey.machine.local.shell import LaunchError
from covey.machine.local.worktrees.checkout import Checkout, holder_of
from covey.machine.local.worktrees.contents import ignored_work, stamps_below
from covey.machine.local.worktrees.own_source import workspace_links
from covey.machine.tools import DeniedError
from covey.protocol.base import Mode, well_formed

INCLUDE_FILE = ".worktreeinclude"
OUTPUT_CHARACTERS = 4_000


async def prepare(
    own: Checkout, source: Checkout, access: Access, mode: Mode, watcher: SetupWatcher
) -> tuple[Preparation, dict[str, str]]:
    """Returns what was done, and the stamps of the new ignored files.

    `access` must be that of the worktree's root.
    """
    before = await _ignored_stamps(own)
    copied, problems = await _copy_included(source, own.root, access.boundaries)
    await _link_workspaces(own)
    setup = await _run_setup(access, mode, watcher) if access.config.worktree.setup else None
    after = await _ignored_stamps(own) if copied or setup else {}
    made = {path: stamp for path, stamp in after.items() if path not in before}
    return Preparation(list(map(spell, copied)), list(map(well_formed, problems)), setup), made


async def _ignored_stamps(own: Checkout) -> Mapping[str, str]:
    ignored, _ = await ignored_work(own)
    return await in_thread(stamps_below, own.root, ignored)


async def included_files(source: Checkout) -> list[str]:
    """The ignored files that the checkout's list names."""
    patterns = source.root / INCLUDE_FILE
    if not await in_thread(patterns.is_file):
        return []
    options = ("-z", "--others", "--ignored", f"--exclude-from={patterns}")
    listed = (await source.git("ls-files", *options)).fields
    # Git lists a repository within the folder by its name and a slash.
    files = [it for it in listed if not it.endswith("/") and not it.startswith(f"{WORKTREES}/")]
    return await _ignored_among(source, list(filterfalse(is_temporary, files)))


async def _copy_included(
    source: Checkout, root: Path, boundaries: Boundaries
) -> tuple[list[str], list[str]]:
    """Gives the files that the worktree now has, and a sentence for each that it has not."""
    copied, problems = [], []

    def copy_all(names: list[str]) -> None:
        for name in names:
            try:
                _copy(source.root, root, name, boundaries)
                copied.append(name)
            except OSError as error:
                problems.append(f"{spell(name)} was not copied: {error.strerror or error}.")

    await in_thread(copy_all, await included_files(source))
    return copied, problems


def _copy(source: Path, root: Path, name: str, boundaries: Boundaries) -> None:
    file = source / name
    if boundaries.is_hidden(file):
        raise OSError("it is hidden from sessions")
    place = _free_place(root, name)
    if place is None:
        return
    if file.is_symlink():
        target = Path(os.path.normpath(file.parent / file.readlink()))
        is_inside = target.is_relative_to(source)
        place.symlink_to(root / target.relative_to(source) if is_inside else target)
        return
    # The draft lies where git ignores it, and where the worktree's removal clears it.
    with tempfile.TemporaryDirectory(prefix=f".{root.name}.", dir=root.parent) as aside:
        draft = Path(aside, "draft")
        shutil.copy2(file, draft, follow_symlinks=False)
        draft.replace(place)


def _free_place(root: Path, name: str) -> Path | None:
    """Make the folders for a new file. None if something is there already."""
    place = root / name
    if real(place.parent) != place.parent:
        raise OSError("a link is in its way")
    place.parent.mkdir(parents=True, exist_ok=True)
    return None if os.path.lexists(place) else place


async def _link_workspaces(own: Checkout) -> None:
    links = await in_thread(workspace_links, own.root)

    def link(name: str) -> None:
        if place := _free_place(own.root, name):
            place.symlink_to(os.path.relpath(links[name], place.parent))

    for name in await _ignored_among(own, list(links)):
        await in_thread(link, name)


async def _ignored_among(checkout: Checkout, paths: list[str]) -> list[str]:
    if not paths:
        return []
    stdin = nul_separated(paths)
    return (await checkout.git("check-ignore", "-z", "--stdin", stdin=stdin, ok=(0, 1))).fields


async def _run_setup(access: Access, mode: Mode, watcher: SetupWatcher) -> SetupRun:
    """The person chose the command, so it may write the worktree even for a session in `plan`."""
    config, shell, masker = access.config.worktree, access.shell, access.secrets.masker
    mode = "full" if mode == "full" else "auto"
    confinement = await shell.confinement_in(mode)
    text = f"export COVEY_CHECKOUT={shlex.quote(str(holder_of(access.cwd)))}\n{config.setup}"
    await access.secrets.refresh(config.setup)
    command = masker.mask(config.setup)
    watcher.started(command)
    try:
        await access.approve_unless_confined(config.setup, mode, "the worktree's set-up")
        result = await shell.run(
            text,
            confinement,
            timeout=config.setup_timeout,
            show=watcher.show,
            credentials=credentials_in(mode),
        )
    except LaunchError as error:
        return SetupRun(command, "could not be started", well_formed(str(error)))
    except DeniedError as error:
        return SetupRun(command, "was not run", well_formed(str(error)))
    await access.secrets.refresh(result.output.text)
    output = well_formed(masker.mask(result.output.text))[-OUTPUT_CHARACTERS:]
    if result.timed_out:
        return SetupRun(command, f"timed out after {config.setup_timeout:g} s", output)
    if result.signal:
        return SetupRun(command, f"was ended by signal {result.signal}", output)
    return SetupRun(command, f"exited with {result.exit_code}" if result.exit_code else "", output)
