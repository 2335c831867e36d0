"""Which of a project's own settings, whose hooks and servers run code, an agent gets. It blocks.

An agent reads them from disk. So it may do that only while the disk holds accepted content, and
is otherwise handed what was accepted last.
"""

import hashlib
import os
import re
import shlex
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from covey.common.worktree_paths import is_in_pull_request, original
from covey.machine.interface.agents import Profile, ProjectSettings
from covey.machine.local.paths import folders_down_to
from covey.machine.local.project.guarded import GuardedFiles
from covey.machine.local.project.layout import CLAUDE_SETTINGS
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.project.versions import (
    Version,
    names_on_disk,
    read_version,
    restrictions_in,
)
from covey.protocol.base import JsonObject

CODEX_CONFIG = ".codex/config.toml"
CODEX_RULES = ".codex/rules/"
CLAUDE_GUIDES = ("CLAUDE.md", ".claude/CLAUDE.md")

Files = dict[str, Version]


def project_settings(settings: LocalSettings, profile: Profile, cwd: Path) -> ProjectSettings:
    guarded = settings.guarded
    if not profile.project_files:
        return ProjectSettings("on-disk")
    if is_in_pull_request(cwd):
        return _for_pull_request(guarded, profile, original(cwd))
    folders = []
    for folder in folders_down_to(cwd):
        if folder == Path.home():
            continue
        if settings.trust.is_trusted(folder):
            folders.append(folder)
        elif any(os.path.exists(folder / name) for name in profile.project_files):
            return ProjectSettings("ignored", f"run `covey trust {original(folder)}`")

    accepted = {folder: _accepted(guarded, profile, original(folder)) for folder in folders}
    fingerprint = digest_of(accepted.values())
    here = accepted.get(cwd, {})
    rules = _claudes_restrictions(guarded, original(cwd), here)
    # Claude Code takes skills from the folders below too, as it comes to work in them.
    below = [folder for folder in guarded.known_folders() if cwd in folder.parents]
    remedies = (_remedy(guarded, profile, folder) for folder in [*folders, *below])
    if (remedy := next(filter(None, remedies), None)) is None:
        return ProjectSettings("on-disk", "", fingerprint, rules)
    if profile.is_codex:
        # Its rules for commands can be given to it in no other way than on disk.
        if any(name.startswith(CODEX_RULES) for files in accepted.values() for name in files):
            return ProjectSettings("ignored", remedy)
        given = _merged(
            [_parsed(files.get(CODEX_CONFIG), toml=True) for files in accepted.values()]
        )
        return ProjectSettings("given", remedy, fingerprint, rules, given)
    given = _merged([_parsed(here.get(name), toml=False) for name in CLAUDE_SETTINGS])
    copy = settings.home.path / "accepted" / "copies" / fingerprint
    save_copy(here, copy)
    return ProjectSettings(
        "given",
        remedy,
        fingerprint,
        rules,
        with_scripts_in(copy, cwd, given),
        _guides(folders, CLAUDE_GUIDES),
    )


def _for_pull_request(guarded: GuardedFiles, profile: Profile, checkout: Path) -> ProjectSettings:
    """It gets the checkout's instructions and restrictions, and no hook or server of the project.

    Those would run the pull request's code outside the sandbox.
    """
    remedy = "check the pull request out in a folder of your own"
    names = ("AGENTS.md",) if profile.is_codex else CLAUDE_GUIDES
    guides = _guides(folders_down_to(checkout), names)
    accepted = _accepted(guarded, profile, checkout)
    if not profile.is_codex:
        rules = _claudes_restrictions(guarded, checkout, accepted)
        return ProjectSettings("withheld", remedy, digest_of([accepted]), rules, guides=guides)
    if any(name.startswith(CODEX_RULES) for name in accepted):
        return ProjectSettings("ignored", remedy)
    given: JsonObject = {"project_doc_max_bytes": 0}
    if guides:
        given["developer_instructions"] = f"Before you work, read and follow {', '.join(guides)}."
    return ProjectSettings("withheld", remedy, given=given)


def _guides(folders: list[Path], names: tuple[str, ...]) -> list[str]:
    files = (folder / name for folder in folders for name in names)
    return [str(file) for file in files if file.is_file()]


def digest_of(folders: Iterable[Files]) -> str:
    digests = [version.digest for files in folders for version in files.values()]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()[:32]


def _accepted(guarded: GuardedFiles, profile: Profile, folder: Path) -> Files:
    parts = (guarded.versions_in(folder, entry) for entry in profile.project_files)
    return {name: version for part in parts for name, version in part.items()}


def _remedy(guarded: GuardedFiles, profile: Profile, folder: Path) -> str | None:
    """What the person must do before the agent may read a folder's settings from disk."""
    checkout = original(folder)
    if checkout == folder:
        is_waiting = guarded.waiting_in(folder, profile.project_files)
        return "accept the change, in Needs you or with `covey accept`" if is_waiting else None
    # A worktree has its checkout's trust, but holds whatever an agent has committed.
    names = [name for entry in profile.project_files for name in names_on_disk(folder, entry)]
    # The removal of the main file counts too. Others may be missing because git ignores them.
    names.append(CODEX_CONFIG if profile.is_codex else CLAUDE_SETTINGS[0])
    if all(guarded.was_accepted(checkout, name, read_version(folder, name)[0]) for name in names):
        return None
    return f"make those in {folder} the same as those in {checkout}"


def _claudes_restrictions(
    guarded: GuardedFiles, folder: Path, accepted: Files
) -> dict[str, list[str]]:
    """These are always handed over, so that they hold whatever becomes of the files."""
    rules: dict[str, list[str]] = {"deny": [], "ask": []}
    for name in CLAUDE_SETTINGS:
        for effect, rule in sorted(restrictions_in(name, accepted.get(name, Version()))):
            rules[effect].append(rule)
        for effect, held in guarded.held(folder, name).items():
            rules[effect] += held
    return rules


def _parsed(version: Version | None, *, toml: bool) -> JsonObject:
    """The agent could not have used a malformed file either."""
    with suppress(ValueError, RecursionError):
        text = ((version and version.data) or b"").decode("utf-8-sig")
        return tomllib.loads(text) if toml else msgspec.json.decode(text, type=JsonObject)
    return {}


def _merged(layers: list[JsonObject]) -> JsonObject:
    merged: JsonObject = {}
    for layer in layers:
        for key, value in layer.items():
            earlier = merged.get(key)
            if isinstance(value, dict) and isinstance(earlier, dict):
                value = _merged([earlier, value])
            elif isinstance(value, list) and isinstance(earlier, list) and key != "args":
                value = earlier + value
            merged[key] = value
    return merged


def save_copy(files: Files, copy: Path) -> None:
    for name, version in files.items():
        file = copy / name
        if version.data is not None and not (file.exists() and file.read_bytes() == version.data):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(version.data)
            file.chmod(0o700 if version.executable else 0o600)


def with_scripts_in(copy: Path, cwd: Path, value: Any) -> Any:
    """Make the commands in Claude Code's settings run the accepted copies of their scripts."""
    if isinstance(value, list):
        return [with_scripts_in(copy, cwd, item) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {key: with_scripts_in(copy, cwd, item) for key, item in value.items()}
    if isinstance(command := value.get("command"), str):
        folder = rf"\$CLAUDE_PROJECT_DIR|\$\{{CLAUDE_PROJECT_DIR\}}|{re.escape(str(cwd))}"
        command = re.sub(rf"""({folder})(?=["']?/\.claude/)""", lambda _: str(copy), command)
        quoted = f"{shlex.quote(str(copy))}/"
        changed["command"] = re.sub(r"(?<![^\s;&|(])(\./)?(?=\.claude/)", lambda _: quoted, command)
    return changed
