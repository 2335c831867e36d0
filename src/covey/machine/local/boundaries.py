"""What is hidden, what is protected and what is "the folder", for file tools and the sandbox."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from covey.common.worktree_paths import original
from covey.machine.local.paths import real
from covey.machine.local.project.layout import from_repository_root
from covey.machine.local.secrets.variables import is_passed
from covey.machine.local.worktrees.registry import Registry
from covey.settings.agent_homes import claude_home
from covey.settings.home import Home

CREDENTIALS = (
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".kube",
    ".local/share/keyrings",
    ".mozilla/firefox",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ray/auth_token",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
)
"""The hidden paths under the user's home. gpg's folder is hidden too."""

SSH_SETTINGS = ("config", "config.d", "known_hosts", "allowed_signers", "*.pub")
"""What ssh needs of `~/.ssh` when an agent holds the keys."""
GPG_KEYS = ("private-keys-v1.d", "secring.gpg", "openpgp-revocs.d")

PROJECT_FILES = (
    ".mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".claude",
    ".codex",
    ".covey/config.toml",
    ".covey/rules.toml",
    ".covey/extensions",
    ".covey/agents",
)
"""Other programs run code from these, and from `.git`, when they open a project."""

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
"""The files under the user's home that run code. They matter when a session works in the home."""

CLAUDES_OWN = ("settings.json", "hooks", "agents")
"""What runs code or widens permissions in Claude Code's home. People link these to dotfiles."""

_PROCESS_FILE = re.compile(r"/proc/(\d+|self|thread-self|kcore)(/|$)")


class Grants(Struct, frozen=True):
    """What a person has opened to a session. Paths may be relative, or start with `~`."""

    writable: Sequence[str] = ()
    readable: Sequence[str] = ()
    pass_env: Sequence[str] = ()
    added: Sequence[str] = ()
    """Further folders that the session works in. They are writable, and have checkpoints too."""

    @property
    def passes_gpg(self) -> bool:
        """Today's gpg needs no variable to find its agent, so either name stands for it."""
        return any(is_passed(name, self.pass_env) for name in ("GPG_AGENT_INFO", "GNUPGHOME"))


NO_GRANTS = Grants()


class Boundaries:
    """The limits of one session. Every path given to it must be a real path."""

    def __init__(
        self,
        cwd: Path,
        home: Home,
        session_id: str,
        grants: Grants = NO_GRANTS,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        """`environment` is that of its commands, which names such places as `TMPDIR`."""
        self.cwd = cwd
        self.environment = environment
        self.grants = grants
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
            for opening in (self.cwd, self.outputs, *self.opened)
        )

    def is_protected(self, path: Path) -> bool:
        """Whether changing it could run code outside the sandbox.

        That takes in all of `.git`: only git has business there, and much of it can name a program.
        Among the outputs are the accepted copies of hooks, and the journal of a patch.
        """
        name = _folded(path)
        if any(name.startswith(_folded(root)) for root in (*self.protected, self.outputs)):
            return True
        if path.is_relative_to(self.cwd):
            name = _folded("/" / path.relative_to(self.cwd))
        return any(f"/{part}/" in name for part in (".git", *PROJECT_FILES))

    def in_folder(self, path: Path) -> bool:
        return path.is_relative_to(self.cwd) and self.is_editable(path)

    def is_editable(self, path: Path) -> bool:
        """Whether `auto` changes it unasked: in the folder, a granted one or a temporary one."""
        if self.is_hidden(path) or self.is_protected(path):
            return False
        if path.is_relative_to(self.cwd):
            return True
        is_open = _is_below(path, self.writable) or self._is_temporary(path)
        return is_open and self.worktree_folders().isdisjoint(path.parents)

    def worktree_folders(self) -> set[Path]:
        """The folders that hold sessions' worktrees, in any repository. One may appear any time."""
        return Registry(self._home).parent_folders()

    @cached_property
    def writable(self) -> list[Path]:
        return self._granted([*self.grants.writable, *self.grants.added])

    @cached_property
    def temporary(self) -> list[Path]:
        return _temporary_folders(self.environment.get("TMPDIR", ""))

    @cached_property
    def opened(self) -> list[Path]:
        """What the grants show even if it is hidden. They never show Covey's home."""
        paths = [*self.writable, *self._granted(self.grants.readable)]
        if is_passed("SSH_AUTH_SOCK", self.grants.pass_env):
            ssh = self.user_home / ".ssh"
            paths += [real(path) for pattern in SSH_SETTINGS for path in ssh.glob(pattern)]
        if self.grants.passes_gpg:
            paths += self._gnupg_homes
        return [path for path in paths if not _is_below(path, self._own_data)]

    @cached_property
    def scrubbed_copies(self) -> Path:
        return self._home.path / "scrubbed"

    @cached_property
    def outputs(self) -> Path:
        """The one part of Covey's home that the session may read."""
        return real(self._home.outputs(self._session_id))

    @cached_property
    def hidden(self) -> list[Path]:
        """The real paths of the hidden files and folders, whether or not they exist."""
        credentials = [*(_real_in(self.user_home, it) for it in CREDENTIALS), *self._gnupg_homes]
        credentials += self._moved_gh_logins
        if self.grants.passes_gpg:  # its agent signs, so the keys themselves stay hidden
            credentials += [home / name for home in self._gnupg_homes for name in GPG_KEYS]
        return [*self._own_data, *(path for path in credentials if path not in self.opened)]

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
            *(real(claude_home() / name) for name in CLAUDES_OWN),
            *_link_targets(home.path / "agents"),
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

    @cached_property
    def _own_data(self) -> list[Path]:
        """A worker's home is not the usual one, which may hold the keys of a host."""
        usual = Home.locate()
        homes = [usual] if real(self._home.path).is_relative_to(usual.path) else [usual, self._home]
        links = [file for home in homes for file in (home.secrets_file, home.database)]
        return [*(real(home.path) for home in homes), *_link_targets(*links)]

    @cached_property
    def _gnupg_homes(self) -> list[Path]:
        named = self.environment.get("GNUPGHOME", "")
        usual = _real_in(self.user_home, ".gnupg")
        return [usual, real(Path(named))] if os.path.isabs(named) else [usual]

    @cached_property
    def _moved_gh_logins(self) -> list[Path]:
        """Where gh keeps its tokens if a variable has moved its settings."""
        xdg = os.path.join(self.environment.get("XDG_CONFIG_HOME", ""), "gh")
        folders = (self.environment.get("GH_CONFIG_DIR", ""), xdg)
        return [real(Path(folder, "hosts.yml")) for folder in folders if os.path.isabs(folder)]

    def _is_temporary(self, path: Path) -> bool:
        """The user's home and checkout never count as temporary, even if they lie under /tmp."""
        checkout = Path(from_repository_root(original(self.cwd))[0])
        own = [folder for folder in (self.user_home, checkout) if path.is_relative_to(folder)]
        return any(
            path.is_relative_to(folder) and all(folder.is_relative_to(each) for each in own)
            for folder in self.temporary
        )

    def _granted(self, names: Sequence[str]) -> list[Path]:
        """Their real paths. A grant is dropped if a command could have made a link on its way."""
        given = [Path(os.path.normpath(self.cwd / os.path.expanduser(name))) for name in names]

        def is_doubtful(place: Path) -> bool:
            in_reach = _is_below(place.parent, [self.cwd, *given]) or self._is_temporary(place)
            return in_reach and os.path.islink(place)

        return [real(path) for path in given if not any(map(is_doubtful, (path, *path.parents)))]


@cache
def _temporary_folders(named: str) -> list[Path]:
    """They are resolved once, so that a command cannot swap one for a link to somewhere else."""
    folders = [real(Path(name)) for name in ("/tmp", "/var/tmp", named) if os.path.isabs(name)]
    return [folder for folder in folders if not folder.is_relative_to("/dev")]


def _is_below(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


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
