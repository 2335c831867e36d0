"""What is hidden, what is protected and what is "the folder", for file tools and the sandbox."""

import os
import re
from functools import cached_property
from pathlib import Path

from covey.settings.home import Home
from covey.workspace.worktrees.ledger import Ledger

CREDENTIALS = (
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
)
"""Under the user's home."""

PROJECT_FILES = (
    ".mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".claude",
    ".codex",
    ".covey/config.toml",
    ".covey/rules.toml",
    ".covey/extensions",
)
"""With `.git`, what other programs take code from when they open a project."""

LOGIN_FILES = (
    ".bash_profile",
    ".bashrc",
    ".claude",
    ".codex",
    ".config/fish",
    ".config/git",
    ".gitconfig",
    ".profile",
    ".zprofile",
    ".zshenv",
    ".zshrc",
)
"""The like under the user's home, which matters when that is the folder."""

_PROCESS_FILE = re.compile(r"/proc/(\d+|self|thread-self|kcore)(/|$)")


class Boundaries:
    """The limits of one session. Every path given to it must be a real path."""

    def __init__(self, cwd: Path, home: Home, session_id: str) -> None:
        self.cwd = cwd
        self._home = home
        self._session_id = session_id

    def is_hidden(self, path: Path) -> bool:
        """Whether it may not even be read.

        A folder that lies inside a hidden one is visible, since the user chose to work there.
        """
        if _PROCESS_FILE.match(str(path)):
            return True
        name = _folded(path)
        covers = [root for root in self._hidden_names if name.startswith(root)]
        if not covers:
            return False
        return not any(
            path.is_relative_to(opening) and len(_folded(opening)) > max(map(len, covers))
            for opening in (self.cwd, self.outputs)
        )

    def is_protected(self, path: Path) -> bool:
        """Whether changing it could run code outside the sandbox.

        That takes in all of `.git`: only git has business there, and much of it can name a program.
        """
        name = _folded(path)
        if any(name.startswith(_folded(root)) for root in self.protected):
            return True
        if path.is_relative_to(self.cwd):
            name = _folded("/" / path.relative_to(self.cwd))
        return any(f"/{part}/" in name for part in (".git", *PROJECT_FILES))

    def in_folder(self, path: Path) -> bool:
        return path.is_relative_to(self.cwd) and not (
            self.is_hidden(path) or self.is_protected(path)
        )

    def worktree_folders(self) -> set[Path]:
        """The folders that hold sessions' worktrees, in any repository. One may appear any time."""
        return Ledger(self._home).parent_folders()

    @cached_property
    def outputs(self) -> Path:
        """The one part of Covey's home that the session may read."""
        return real(self._home.outputs(self._session_id))

    @cached_property
    def hidden(self) -> list[Path]:
        """The real paths of the hidden files and folders, whether or not they exist."""
        return [
            real(self._home.path),
            *_link_targets(self._home.secrets_file, self._home.database),
            *(_real_in(self.user_home, name) for name in CREDENTIALS),
        ]

    @cached_property
    def protected(self) -> list[Path]:
        """Where the protected names lead, since a link puts one under an innocent name."""
        return [*self.read_only, *(_real_in(self.cwd, name) for name in PROJECT_FILES)]

    @cached_property
    def read_only(self) -> list[Path]:
        """The protected paths that a sandboxed command cannot write.

        The project's own files are not among them, because git must be able to check them out.
        """
        home = self._home
        return [
            *(_real_in(self.cwd, name) for name in (".git/hooks", ".git/config")),
            *(_real_in(self.user_home, name) for name in LOGIN_FILES),
            real(home.path / "extensions"),
            *_link_targets(
                home.config_file, home.rules_file, home.trust_file, home.path / "mcp.json"
            ),
        ]

    @cached_property
    def user_home(self) -> Path:
        return real(Path.home())

    @cached_property
    def _hidden_names(self) -> list[str]:
        return [_folded(path) for path in self.hidden]


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _link_targets(*files: Path) -> list[Path]:
    """Where the links among these lead. People keep their settings in a dotfiles repository."""
    return [real(file) for file in files if os.path.islink(file)]


def _real_in(folder: Path, name: str) -> Path:
    """The real path of a relative name in a real folder, at a fraction of the cost of `real`."""
    path = str(folder)
    for part in name.split("/"):
        path = f"{path}/{part}"
        if os.path.islink(path):
            return real(folder / name)
    return folder / name


def _folded(path: Path) -> str:
    """A form to compare by prefix. Case is dropped because macOS opens `.GIT` as `.git`."""
    return f"{str(path).rstrip('/')}/".casefold()
