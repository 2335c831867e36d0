"""Making the programs in a worktree use its source, and not that of the checkout around it.

The person's environment leads to the checkout: by its variables, by Python's editable installs,
and by the links of a Node workspace. A test would then pass or fail on code that the session has
not changed. All of this blocks.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from covey.common.worktree_paths import original, worktree_around
from covey.machine.local.paths import real

_SITE_FOLDERS = ("lib/python*/site-packages", "lib/python*/dist-packages")
_QUOTED_PATH = re.compile(r"""["'](/[^"'\n]+)["']""")
_LARGEST_POINTER = 1_000_000
_ACTIVE_ENVIRONMENT = ("VIRTUAL_ENV", "CONDA_PREFIX")
_NEVER_MOVED = re.compile(r"HOME|PATH|TMPDIR|XDG_.*|COVEY_.*|GIT_.*")


def with_own_source(environment: Mapping[str, str], cwd: Path) -> Mapping[str, str]:
    """The environment for the commands in `cwd`. Outside a worktree it is unchanged."""
    root = worktree_around(cwd)
    if root is None:
        return environment
    changed = {
        name: value if _NEVER_MOVED.fullmatch(name) else _moved_list(value, root)
        for name, value in environment.items()
    }
    # Installers write where these lead, and would make the person's environment use the worktree.
    for name in (*_ACTIVE_ENVIRONMENT, "UV_PROJECT_ENVIRONMENT"):
        if _in_worktree(environment.get(name, ""), root):
            del changed[name]

    # The checkout's programs stay within reach, for as long as the worktree has none of its own.
    folders = os.get_exec_path(environment)
    own_first = [each for folder in folders for each in (_in_worktree(folder, root), folder)]
    changed["PATH"] = os.pathsep.join(str(each) for each in own_first if each)

    installed = (_in_worktree(path, root) for path in _editable_roots(environment, original(root)))
    if sources := list(dict.fromkeys(str(path) for path in installed if path and path.is_dir())):
        given = filter(None, [changed.get("PYTHONPATH")])
        changed["PYTHONPATH"] = os.pathsep.join([*given, *sources])
    return changed


def workspace_links(root: Path) -> dict[str, Path]:
    """The links that the worktree's `node_modules` needs, by their paths from its root.

    Without them, Node looks further up and finds those of the checkout, which lead to its packages.
    """
    checkout, links = original(root), {}
    for pattern in ("node_modules/*", "node_modules/@*/*"):
        for link in filter(Path.is_symlink, checkout.glob(pattern)):
            target = _in_worktree(str(link), root)
            if target and "node_modules" not in target.relative_to(root).parts:
                links[str(link.relative_to(checkout))] = target
    return links


def _in_worktree(text: str, root: Path) -> Path | None:
    """The path in the worktree that corresponds to one in the checkout. It need not exist."""
    if not os.path.isabs(text):
        return None
    path, checkout = original(real(Path(text))), original(root)
    return root / path.relative_to(checkout) if path.is_relative_to(checkout) else None


def _moved_list(value: str, root: Path) -> str:
    def moved(entry: str) -> str:
        path = _in_worktree(entry, root)
        return str(path) if path and os.path.exists(path) else entry

    return os.pathsep.join(map(moved, value.split(os.pathsep)))


def _editable_roots(environment: Mapping[str, str], checkout: Path) -> Iterator[str]:
    """The folders to which the editable installs of the Pythons within reach lead."""
    home = Path(environment.get("HOME", "/"))
    prefixes = [
        *(Path(folder).parent for folder in os.get_exec_path(environment) if os.path.isabs(folder)),
        *(Path(environment[name]) for name in _ACTIVE_ENVIRONMENT if environment.get(name)),
        *(checkout / name for name in (".venv", "venv")),
        home / ".local",
        *Path(environment.get("PYENV_ROOT") or home / ".pyenv").glob("versions/*"),
    ]
    for prefix in dict.fromkeys(prefixes):
        with suppress(OSError):
            for site in (site for pattern in _SITE_FOLDERS for site in prefix.glob(pattern)):
                yield from _named_in(site)


def _named_in(site: Path) -> Iterator[str]:
    """A `.pth` file names the folder that holds a package. An import hook names the package."""
    for name in sorted(os.listdir(site)):
        if name.endswith(".pth"):
            yield from map(str.rstrip, _text(site / name).splitlines())
        elif "editable" in name and name.endswith(".py"):
            packages = _QUOTED_PATH.findall(_text(site / name))
            yield from _outermost({_holder_of(package) for package in packages})


def _holder_of(package: str) -> str:
    return os.path.dirname(package.removesuffix("/__init__.py"))


def _outermost(folders: set[str]) -> list[str]:
    """A hook also names subpackages. Their folders on the path could hide standard modules."""
    return sorted(it for it in folders if not any(it.startswith(f"{other}/") for other in folders))


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _LARGEST_POINTER:
            return os.fsdecode(file.read_bytes()).replace("\0", "")
    return ""
