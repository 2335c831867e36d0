"""Which of Claude Code's command hooks are in force in a folder. It all blocks."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, cast, get_args

import msgspec
from msgspec import Meta, Struct

from covey.machine.interface.setup import HookEvent
from covey.machine.local.paths import spell
from covey.machine.local.policy.rules import rule_error
from covey.machine.local.project import layout
from covey.machine.local.project.claude_settings import ClaudeSettings, parse_settings
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.setup.guidance import Found, Problem
from covey.protocol.errors import CoveyError
from covey.settings.agent_homes import home_settings_file
from covey.settings.storage import read_text

_NAMES = re.compile(r"[\w|, -]+")


class Handler(Struct, frozen=True):
    type: str = "command"
    command: str = ""
    args: list[str] | None = None
    timeout: Annotated[float, Meta(gt=0)] = 600
    condition: str = msgspec.field(default="", name="if")
    """A permission rule that the call must match."""
    is_async: bool = msgspec.field(default=False, name="async")


class _Group(Struct, frozen=True):
    hooks: list[Handler]
    matcher: str | None = None


class Hook(Struct, frozen=True):
    event: HookEvent
    matcher: str
    handler: Handler
    file: Path
    folder: Path | None
    """Its project's folder. None for one of the person's own."""
    fault: str = ""
    """Why its entry cannot be understood. It then fails wherever it would have run."""

    @property
    def command(self) -> str:
        """The shell command. With `args`, all is quoted but `${CLAUDE_PROJECT_DIR}`."""
        handler = self.handler
        if handler.args is None:
            return handler.command
        words = shlex.join([handler.command, *handler.args])
        return words.replace("${CLAUDE_PROJECT_DIR}", "'\"$CLAUDE_PROJECT_DIR\"'")

    def matches(self, names: tuple[str, ...]) -> bool:
        if self.matcher in ("", "*"):
            return True
        if _NAMES.fullmatch(self.matcher):
            return not set(re.split(r"[|, ]+", self.matcher)).isdisjoint(names)
        return any(re.search(self.matcher, name) for name in names)


class SettingsFile(Struct, frozen=True):
    path: Path
    folder: Path | None
    content: ClaudeSettings


def settings_files(settings: LocalSettings, cwd: Path) -> Iterator[SettingsFile]:
    """The home's, then the accepted ones of the project. The policy reports a malformed one."""
    files: list[tuple[Path | None, str]] = [(None, "")]
    files += settings.guarded.holding(cwd, layout.CLAUDE_SETTINGS)
    for folder, name in files:
        path = folder / name if folder else home_settings_file()
        try:
            text = settings.guarded.text(folder, name) if folder else read_text(path)
            yield SettingsFile(path, folder, parse_settings(path, text))
        except CoveyError:
            continue


def find_hooks(settings: LocalSettings, cwd: Path) -> Found[Hook]:
    found: Found[Hook] = Found()
    switched_off_by = None
    for file in settings_files(settings, cwd):
        if file.folder and not settings.trust.is_trusted(file.folder):
            if file.content.hooks:
                cause = f"Its hooks do not run until you run `covey trust {spell(file.folder)}`."
                found.remarks.append(Problem(file.path, cause))
            continue
        if isinstance(file.content.disable_all_hooks, bool):
            switched_off_by = file.path if file.content.disable_all_hooks else None
        if isinstance(file.content.hooks, dict):
            for event, groups in file.content.hooks.items():
                _add_event(found, file, event, groups)
        elif file.content.hooks:
            # It may have held a guard of any call.
            _add_faulty(found, file, "PreToolUse", "", "`hooks` must be an object, by event")
    if switched_off_by:
        return Found(remarks=[Problem(switched_off_by, "`disableAllHooks` switches hooks off.")])
    return found


def _add_event(found: Found[Hook], file: SettingsFile, event: str, groups: Any) -> None:
    if event not in get_args(HookEvent):
        found.remarks.append(Problem(file.path, f"Covey does not run hooks for {event}."))
        return
    event = cast("HookEvent", event)
    for written in groups if isinstance(groups, list) else [groups]:
        try:
            group = _checked(written)
        except (ValueError, re.error) as error:
            _add_faulty(found, file, event, _matcher_in(written), str(error))
            continue
        for handler in group.hooks:
            if handler.type == "command":
                matcher = (group.matcher or "").strip()
                found.items.append(Hook(event, matcher, handler, file.path, file.folder))
            else:
                cause = f"Its {handler.type} hook for {event} does not run: only commands do."
                found.remarks.append(Problem(file.path, cause))


def _add_faulty(
    found: Found[Hook], file: SettingsFile, event: HookEvent, matcher: str, fault: str
) -> None:
    found.problems.append(Problem(file.path, f"A hook for {event} cannot be understood: {fault}."))
    found.items.append(Hook(event, matcher, Handler(), file.path, file.folder, fault))


def _matcher_in(written: object) -> str:
    """The matcher of a faulty entry. If even that is faulty, it matches everything."""
    match written:
        case {"matcher": str(matcher)}:
            with suppress(re.error):
                return re.compile(matcher.strip()).pattern
    return ""


def _checked(written: object) -> _Group:
    match written:
        case {"type": str(kind), **rest} if kind != "command" and "hooks" not in rest:
            # It lacks the list around it, but would not run in one either.
            return _Group([Handler(kind)])
    group = msgspec.convert(written, _Group, strict=False)
    if (matcher := (group.matcher or "").strip()) != "*":
        re.compile(matcher)
    for handler in group.hooks:
        if "\0" in "".join([handler.command, *(handler.args or ())]):
            raise ValueError("its command holds a NUL character")
        if handler.condition and (error := rule_error(handler.condition, "deny")):
            raise ValueError(f"in `if`, {error}")
    return group
