"""An agent's own tool call, in the terms of Covey's tools, policy and log."""

import re
import shlex
import time
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct, field

from covey.common.text import cut_middle
from covey.features.external_agents.folder import Folder
from covey.features.external_agents.wire import CallContent, CallUpdate, dig
from covey.machine.diffs import MAX_DIFF_CHARACTERS, unified_diff
from covey.machine.errors import FileError
from covey.machine.interface.agents import RealPath
from covey.machine.needs import EditFile, FetchUrl, Need, ReadPath, RunCommand, UseTool
from covey.machine.secrets.masking import MASK
from covey.protocol.base import JsonObject
from covey.protocol.content import FileChange, ToolCall
from covey.protocol.events import ToolResult
from covey.protocol.mounts import LINK

OUTPUT_CHARACTERS_KEPT = 30_000
EDITS = ("edit", "delete", "move")
READS = ("read", "search", "think")
CLAUDES_HARMLESS_TOOLS = {
    *("Agent", "EnterPlanMode", "ListAgents", "ReportFindings", "Skill", "Task", "TaskCreate"),
    *("TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoWrite", "ToolSearch"),
    "WebSearch",
}
"""They change nothing by themselves. A subagent asks for each of its own calls."""
_LINK_TOOL = re.compile(rf"(?:mcp__)?{LINK}(?:__|_|: |[./])(.+)")


class AgentCall(Struct):
    told: CallUpdate
    """All that the agent has said of it so far."""
    output: str = ""
    """The end of what its terminal has shown."""
    is_recorded: bool = False
    """Whether the log has its outcome, after which updates no longer matter."""
    resolved: dict[str, RealPath] = {}
    """Its paths, as the machine found them when it was last judged."""
    began: float = field(default_factory=time.monotonic)

    @property
    def id(self) -> str:
        return self.told.tool_call_id

    @property
    def is_finished(self) -> bool:
        return self.told.status in ("completed", "failed")

    @property
    def is_read_only(self) -> bool:
        return self.told.kind in READS

    @property
    def plan(self) -> str | None:
        """The plan for which it asks approval, if it is such a call."""
        plan = dig(self.told.raw_input, "plan")
        is_given = self.told.kind == "switch_mode" and isinstance(plan, str)
        return str(plan or "") if is_given or self._claudes_tool == "ExitPlanMode" else None

    @property
    def name(self) -> str:
        """The name of Covey's own tool if one does the same, so that views can show the call."""
        told = self.told
        if self._is_mcp:
            return f"mcp__{dig(told.raw_input, 'server')}__{dig(told.raw_input, 'tool')}"
        if self._command:
            return "bash"
        if told.kind == "edit" and self._paths:
            return "write" if dig(told.raw_input, "content") is not None else "edit"
        if told.kind == "read" and self._paths:
            return "read"
        return told.name or self._claudes_tool or (told.title or told.kind or "tool")[:64]

    def merge(self, update: CallUpdate) -> str:
        """Apply an update. Returns the terminal output that it adds."""
        for name, value in msgspec.structs.asdict(update).items():
            if name == "meta":
                self.told.meta = (self.told.meta or {}) | (value or {})
            elif value is not None:
                setattr(self.told, name, value)
        added = dig(update.meta, "terminal_output_delta", "data") or ""
        added = str(added or dig(update.meta, "terminal_output", "data") or "")
        self.output = (self.output + added)[-OUTPUT_CHARACTERS_KEPT:]
        return added

    def link_tool(self, offered: Collection[str]) -> str | None:
        """Which of Covey's tools it calls, if any."""
        # A command's title is the model's own text, so it proves nothing.
        if self.told.kind not in (None, "other") and not self._is_mcp:
            return None
        found = _LINK_TOOL.fullmatch(self.name if self._is_mcp else self._own_name)
        return found[1] if found and found[1] in offered else None

    def link_arguments(self) -> JsonObject | None:
        """None unless the agent is one that is known to report them exactly."""
        if self._is_mcp:
            arguments = dig(self.told.raw_input, "arguments")
        else:
            arguments = self.told.raw_input if dig(self.told.meta, "claudeCode") else None
        return arguments if isinstance(arguments, dict) else None

    def as_block(self, folder: Folder) -> ToolCall:
        given = self.told.raw_input
        arguments = dict(given) if isinstance(given, dict) else {}
        if self._command:
            arguments["command"] = self._command
        elif self._paths:
            arguments.pop("file_path", None)
            arguments = {"path": self._shown(self._paths[0], folder), **arguments}
        elif not arguments and self.told.title:
            arguments["title"] = self.told.title
        # The agent reads files itself, so it may well repeat a secret.
        text = folder.mask(msgspec.json.encode(arguments).decode())
        return ToolCall(self.id, self.name, text)

    async def needs(self, folder: Folder, *, has_sandbox: bool) -> list[Need]:
        """Raises `FileError` for a call that must not run, whatever the rules are."""
        inspected = None
        # An update that comes during the request may name further paths.
        while (paths := [*self._paths, *filter(None, [self._searched])]) != inspected:
            self.resolved, inspected = await folder.inspect(str(self.told.raw_input), paths), paths
        if self._command:
            return [RunCommand(self._command, outside_sandbox=has_sandbox)]
        if self._drafts_plan(folder):
            return [UseTool(self.as_block(folder).arguments, "", harmless=True)]
        if self.told.kind in EDITS and self._paths:
            self._refuse_masks(folder)
            return [EditFile(self._real(path), self._diff(folder, path)) for path in self._paths]
        if self.told.kind == "read" and self._paths:
            return [ReadPath(self._real(path)) for path in self._paths]
        if self.told.kind == "fetch" and isinstance(url := dig(self.told.raw_input, "url"), str):
            return [FetchUrl(url, private=None)]
        if self._searched:
            searched = self._real(self._searched)
            # Claude Code's search does not skip the files that Covey hides. So it counts as a plain
            # read only in a folder that holds none of them.
            if not any(searched in path.parents for path in folder.judges.hidden):
                return [ReadPath(searched)]
        why = f"Covey cannot tell what this does: {self.told.title or self.name}"
        # With `isolation`, Claude Code makes a branch and a worktree for its subagent.
        is_harmless = self._claudes_tool in CLAUDES_HARMLESS_TOOLS and not dig(
            self.told.raw_input, "isolation"
        )
        return [UseTool(self.as_block(folder).arguments, why, harmless=is_harmless)]

    def result(self, folder: Folder) -> ToolResult:
        has_failed = self.told.status == "failed"
        diff = "" if has_failed else self._diff(folder)
        return ToolResult(
            self.id,
            self.name,
            cut_middle(folder.mask(self._text()), OUTPUT_CHARACTERS_KEPT),
            "failed" if has_failed else "done",
            change=FileChange(self._shown(self._diffs[0].path, folder), diff) if diff else None,
            duration_ms=round((time.monotonic() - self.began) * 1000),
        )

    def _drafts_plan(self, folder: Folder) -> bool:
        """Claude Code can present only a plan that it has saved, so `plan` must let it do that."""
        paths = [self._real(path) for path in self._paths]
        return (
            self._claudes_tool in ("Write", "Edit", "Read")
            and bool(paths)
            and all(it.parent == folder.judges.claudes_plans and it.suffix == ".md" for it in paths)
        )

    def _refuse_masks(self, folder: Folder) -> None:
        """The agent may have seen a mask in Covey's log, and its tools would save it as it is."""
        for diff in self._diffs:
            for mask in MASK.findall(diff.new_text or ""):
                if folder.knows(mask) and mask not in (diff.old_text or ""):
                    raise FileError(f"{mask} only stands for a secret. Keep the real value.")

    def _real(self, path: str) -> Path:
        if path not in self.resolved:
            raise FileError("A path cannot hold a NUL character.")
        return self.resolved[path].path

    def _shown(self, path: str, folder: Folder) -> str:
        return self.resolved[path].shown if path in self.resolved else folder.shown(path)

    @property
    def _searched(self) -> str | None:
        is_search = self._claudes_tool in ("Glob", "Grep")
        return str(dig(self.told.raw_input, "path") or ".") if is_search else None

    @property
    def _own_name(self) -> str:
        return self.told.name or self.told.title or ""

    @property
    def _claudes_tool(self) -> str | None:
        name = dig(self.told.meta, "claudeCode", "toolName")
        return name if isinstance(name, str) else None

    @property
    def _is_mcp(self) -> bool:
        return bool(dig(self.told.meta, "is_mcp_tool_call"))

    @property
    def _command(self) -> str | None:
        executes = self.told.kind == "execute" or self._claudes_tool == "Monitor"
        command = dig(self.told.raw_input, "command") if executes else None
        if isinstance(command, list):
            return shlex.join(map(str, command))
        return command if isinstance(command, str) else None

    @property
    def _diffs(self) -> list[CallContent]:
        return [part for part in self.told.content or [] if part.type == "diff"]

    @property
    def _paths(self) -> list[str]:
        named = [diff.path for diff in self._diffs]
        named += [location.path for location in self.told.locations or []]
        return list(dict.fromkeys(named))

    def _diff(self, folder: Folder, only: str | None = None) -> str:
        diffs = (
            unified_diff(
                self._shown(diff.path, folder), _ended(diff.old_text), _ended(diff.new_text) or ""
            )
            for diff in self._diffs
            if only in (None, diff.path)
        )
        return folder.mask("".join(diffs))[: 2 * MAX_DIFF_CHARACTERS]

    def _text(self) -> str:
        raw = self.told.raw_output
        if isinstance(raw, str):
            return raw  # `content` has the same text, but wrapped in Markdown.
        parts = [part.content for part in self.told.content or [] if part.content]
        text = "\n".join(part.text or f"[{part.type}]" for part in parts) or self.output
        if code := dig(self.told.meta, "terminal_exit", "exit_code"):
            return f"{text}\n[exit code {code}]".lstrip("\n")
        return text or ("" if raw is None else msgspec.json.encode(raw).decode())


def _ended(text: str | None) -> str | None:
    """Agents send excerpts, whose last line lacks its end although the file has it."""
    return text + "\n" if text and not text.endswith("\n") else text
