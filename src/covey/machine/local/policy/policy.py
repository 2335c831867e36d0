"""The mode table, with the user's rules on top of it."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.paths import spell
from covey.machine.local.policy import suggestions
from covey.machine.local.policy.commands import CommandJudge
from covey.machine.local.policy.denied_files import rules_for_link_targets
from covey.machine.local.policy.file_rules import FileRules, doubt_of_arguments
from covey.machine.local.policy.hosts import KnownHosts
from covey.machine.local.policy.irreversible import LossJudge
from covey.machine.local.policy.paths import PathJudge
from covey.machine.local.policy.patterns import HostPattern, ToolPattern, address
from covey.machine.local.policy.rules import PATH_KINDS, Rule, RuleBook
from covey.machine.local.policy.shell_syntax import parse
from covey.machine.local.policy.unmasked_reads import review_unmasked
from covey.machine.local.policy.verdicts import (
    BY_AUTO,
    BY_FULL,
    Allow,
    AskFirst,
    Deny,
    Doubt,
    Verdict,
)
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.sandbox.masks import Masks
from covey.machine.needs import Confinement, EditFile, FetchUrl, Need, ReadPath, RunCommand, UseTool
from covey.protocol.asks import Approval
from covey.protocol.base import Mode
from covey.protocol.methods.host import SandboxState

__all__ = ["Allow", "AskFirst", "Deny", "Policy", "Verdict"]


class Policy:
    """Judges the needs of one turn.

    The same need, rules and files give an equal verdict: that is how a pending ask is found again
    after a crash. Rules are read for each need, so one saved in mid-turn holds at once.
    The constructor and the plain methods block.
    """

    def __init__(
        self,
        settings: LocalSettings,
        boundaries: Boundaries,
        sandbox: Callable[[], Awaitable[SandboxState]],
        masks: Masks | None = None,
        hosts: KnownHosts | None = None,
        secret_files: Callable[[], list[Path]] | None = None,
    ) -> None:
        """`masks` and `secret_files` are for another agent, whose tools Covey does not run itself.

        `hosts` are given where the folder is to have a network of its own.
        """
        self._hosts = hosts
        self._secret_files = secret_files
        self._settings = settings
        self._boundaries = boundaries
        self._sandbox = sandbox
        self._masks = masks
        self._link_rules: list[Rule] = []
        self._rules = RuleBook.load(settings, boundaries.cwd)

    async def judge(
        self, tool: str, need: Need, mode: Mode, broken_guards: Sequence[str] = ()
    ) -> Verdict:
        """`broken_guards` are causes, besides those in the rules, for which every call asks."""
        verdict = await self._judge(tool, need, mode, broken_guards)
        if mode == "full" or isinstance(verdict, Deny) or self._secret_files is None:
            return verdict
        if not isinstance(need, ReadPath | RunCommand):
            return verdict
        files = await in_thread(self._secret_files)
        return await in_thread(review_unmasked, tool, need, verdict, self._rules, files)

    async def _judge(
        self, tool: str, need: Need, mode: Mode, broken_guards: Sequence[str]
    ) -> Verdict:
        if not isinstance(need, RunCommand):
            return await in_thread(self._judge_other, tool, need, mode, broken_guards)
        rules = await in_thread(self._load_rules, need, broken_guards)
        verdict = await self._judge_command(tool, need, PathJudge(rules, self._boundaries, mode))
        return await LossJudge(self._boundaries, self._settings, rules).review(
            tool, need, mode, verdict
        )

    def judge_connection(self, url: str, is_private: bool) -> Verdict:
        """For a sandboxed command's connection, which is judged as a fetch is, in any mode."""
        rules = RuleBook.load(self._settings, self._boundaries.cwd)
        need = FetchUrl(url, is_private)
        verdict = _judge_fetch("network", need, rules, "auto", self._hosts, for_reading=False)
        if not isinstance(verdict, AskFirst):
            return verdict
        approval = replace(verdict.approval, action="connect", target=url.partition("://")[2])
        return replace(verdict, approval=approval)

    def has_restrictions(self) -> bool:
        """Whether any rule may stop a call, by the rules of the last `judge`."""
        return bool(self._rules.broken) or any(it.effect != "allow" for it in self._rules.rules)

    def restricts_tool(self, tool: str, arguments: str) -> bool:
        """Whether a deny or ask rule names a tool. Its call must then be judged as a `UseTool`."""
        rules = RuleBook.load(self._settings, self._boundaries.cwd)
        return any(
            pattern.matches(tool, arguments)
            for effect in ("deny", "ask")
            for _, pattern in rules.select(effect, ("tool",), ToolPattern)
        )

    def may_read(self, path: Path, mode: Mode) -> bool:
        """Whether a real path is readable without asking, by the rules of the last `judge`.

        A broken guard does not count, or a search that the person has approved would find nothing.
        """
        rules = replace(self._rules, broken=[])
        return PathJudge(rules, self._boundaries, mode).objection_to_read(path) is None

    def rule_against_editing(self, path: Path) -> str | None:
        """The deny rule that covers a real path, by the rules of the last `judge`."""
        return self._rules.against_editing(path)

    def problems(self) -> list[str]:
        """What is wrong with the rules, a sentence each."""
        suffix = " Until it is mended, every call needs approval."
        return [problem + suffix for problem in self._rules.broken] + self._rules.ignored

    def _load_rules(self, need: Need, broken_guards: Sequence[str]) -> RuleBook:
        rules = RuleBook.load(self._settings, self._boundaries.cwd)
        rules.broken.extend(broken_guards)
        if rules.denies_paths:
            # Each file tool reads first, so that is often enough to look for links.
            if isinstance(need, ReadPath):
                self._link_rules = rules_for_link_targets(rules)
            rules.rules.extend(self._link_rules)
        self._rules = rules
        if isinstance(need, ReadPath) and need.is_preliminary:
            return replace(rules, broken=[])  # The need that follows will ask.
        return rules

    def _judge_other(
        self,
        tool: str,
        need: ReadPath | EditFile | FetchUrl | UseTool,
        mode: Mode,
        broken_guards: Sequence[str],
    ) -> Verdict:
        rules = self._load_rules(need, broken_guards)
        paths = PathJudge(rules, self._boundaries, mode)
        match need:
            case ReadPath():
                return _judge_read(tool, need, paths)
            case EditFile():
                return _judge_edit(tool, need, paths)
            case FetchUrl():
                return _judge_fetch(tool, need, rules, mode, self._hosts, for_reading=True)
            case UseTool():
                may_name_files = rules.denies_paths and tool.startswith("mcp__")
                doubt = doubt_of_arguments(rules, need.arguments) if may_name_files else None
                return _judge_tool(tool, need, rules, mode, doubt)

    async def _judge_command(self, tool: str, need: RunCommand, paths: PathJudge) -> Verdict:
        mode = paths.mode
        if need.outside_sandbox and mode == "plan":
            return Deny("In plan mode no command runs outside the sandbox.")
        confinement: Confinement = "none"
        if mode != "full" and not need.outside_sandbox and (await self._sandbox()).available:
            confinement = "read-only" if mode == "plan" else "folder"
        kinds = ("bash", "unsandboxed") if need.outside_sandbox else ("bash",)
        problem = None
        if self._hosts and confinement != "none":
            problem = (await self._sandbox()).network_problem
        if problem:
            verdict = await in_thread(_judge_with_open_network, tool, need, paths, confinement)
        elif _mode_runs_commands(mode, confinement) and not paths.rules.restricts(kinds):
            verdict = Allow(confinement)
        else:
            verdict = await in_thread(_judge_script, tool, need, paths, confinement)
        if isinstance(verdict, Deny) or not paths.rules.restricts(PATH_KINDS):
            return verdict
        return await self._apply_file_rules(tool, need, paths.rules, verdict)

    async def _apply_file_rules(
        self, tool: str, need: RunCommand, rules: RuleBook, verdict: Allow | AskFirst
    ) -> Verdict:
        masks = self._masks
        if masks is None and not (await self._sandbox()).available:
            masks = Masks()
        file_rules = FileRules(rules, self._boundaries, masks, verdict.confinement != "none")
        objection = await file_rules.objection(need.command)
        if not isinstance(objection, Doubt):
            return objection or verdict
        why = objection.why
        if isinstance(verdict, AskFirst) and verdict.approval.why != why:
            why = f"{why} {verdict.approval.why}"
        return AskFirst(Approval(tool, "command", need.command, why), verdict.confinement, "")


def _judge_read(tool: str, need: ReadPath, paths: PathJudge) -> Verdict:
    objection = paths.objection_to_read(need.path)
    if isinstance(objection, Doubt):
        return AskFirst(Approval(tool, "read", spell(need.path), objection.why), "none", "")
    return objection or Allow()


def _judge_edit(tool: str, need: EditFile, paths: PathJudge) -> Verdict:
    objection = paths.objection_to_edit(need.path)
    if isinstance(objection, Deny):
        return objection
    if paths.mode == "plan":
        return Deny("In plan mode no file may be changed. Describe the change instead.")
    if objection:
        return AskFirst(
            Approval(tool, "edit", spell(need.path), objection.why, need.diff), "none", ""
        )
    if paths.grants_edit(need.path):
        return Allow()
    if paths.boundaries.is_editable(need.path):
        why, flag = "In ask mode every edit needs approval.", BY_AUTO
    elif paths.is_protected(need.path):
        why, flag = "Changing this file could run code outside the sandbox.", BY_FULL
    else:
        why, flag = "This file is outside the session's folder.", BY_FULL
    rules = suggestions.for_edit(paths, need.path)
    return AskFirst(Approval(tool, "edit", spell(need.path), why, need.diff, rules), "none", flag)


def _judge_fetch(
    tool: str,
    need: FetchUrl,
    rules: RuleBook,
    mode: Mode,
    hosts: KnownHosts | None,
    *,
    for_reading: bool,
) -> Verdict:
    try:
        address(need.url)
    except ValueError as error:
        return Deny(f"The URL is malformed: {error}.")
    objection = rules.objection(("fetch",), HostPattern, lambda pattern: pattern.matches(need.url))
    if isinstance(objection, Deny):
        return objection
    if objection:
        return AskFirst(Approval(tool, "fetch", need.url, objection.why), "none", "")
    allowed = rules.select("allow", ("fetch",), HostPattern)
    is_allowed = mode == "full" or any(host.matches(need.url) for _, host in allowed)
    standing = hosts.standing_of(need.url, for_reading=for_reading) if hosts else "listed"
    is_named = standing == "named" or need.source == "folder" or (hosts and need.source == "person")
    if is_allowed or is_named:
        return Allow()
    if need.private is None:
        why = "The agent fetches this itself, so Covey cannot tell where it leads."
    elif need.private:
        why = "This address is on this machine or on a private network."
    elif standing == "listed" or need.source == "search":
        return Allow()
    else:
        why = "This host is not among the default ones, or in sandbox.hosts."
    approval = Approval(tool, "fetch", need.url, why, rules=suggestions.for_fetch(need.url))
    return AskFirst(approval, "none", BY_FULL)


def _judge_tool(
    tool: str, need: UseTool, rules: RuleBook, mode: Mode, doubt: Doubt | None
) -> Verdict:
    def names_it(pattern: ToolPattern) -> bool:
        return pattern.matches(tool, need.arguments)

    objection = rules.objection(("tool",), ToolPattern, names_it) or doubt
    if isinstance(objection, Deny):
        return objection
    if mode == "plan" and not need.harmless:
        return Deny(f"In plan mode this is refused. {need.why}")
    if objection or need.must_ask:
        why = objection.why if objection else need.why
        return AskFirst(Approval(tool, "tool", need.arguments, why), "none", "")
    if need.harmless or mode == "full" or (need.vouched and mode == "auto"):
        return Allow()
    allowed = rules.select("allow", ("tool",), ToolPattern)
    if need.allow_always and any(names_it(pattern) for _, pattern in allowed):
        return Allow()
    always = [f"tool({tool})"] if need.allow_always else []
    approval = Approval(tool, "tool", need.arguments, need.why, rules=always)
    return AskFirst(approval, "none", BY_AUTO if need.vouched else BY_FULL)


def _judge_script(
    tool: str, need: RunCommand, paths: PathJudge, confinement: Confinement
) -> Verdict:
    reads_are_free = confinement == "none" and not need.outside_sandbox
    judge = CommandJudge(parse(need.command), paths, need.outside_sandbox, reads_are_free)
    objection = judge.objection()
    if isinstance(objection, Deny):
        return objection
    if objection:
        return AskFirst(Approval(tool, "command", need.command, objection.why), confinement, "")
    if _mode_runs_commands(paths.mode, confinement) or judge.is_granted():
        return Allow(confinement)
    if need.outside_sandbox:
        why, flag = "The agent asks to run this command outside the sandbox.", BY_FULL
    elif confinement == "none":
        why = "There is no sandbox here, and this command is not plainly read-only."
        in_auto = replace(judge, paths=replace(paths, mode="auto"))
        flag = BY_AUTO if in_auto.is_granted() else BY_FULL
    else:
        why, flag = "In ask mode every command needs approval.", BY_AUTO
    rules = suggestions.for_command(judge)
    return AskFirst(Approval(tool, "command", need.command, why, rules=rules), confinement, flag)


def _judge_with_open_network(
    tool: str, need: RunCommand, paths: PathJudge, confinement: Confinement
) -> Verdict:
    """For a sandbox that cannot keep a command from sending away what it reads."""
    verdict = _judge_script(tool, need, paths, confinement)
    judge = CommandJudge(parse(need.command), paths, need.outside_sandbox, True)
    if isinstance(verdict, AskFirst) and verdict.flag == BY_AUTO:
        in_auto = replace(judge, paths=replace(paths, mode="auto"))
        return verdict if in_auto.is_granted() else replace(verdict, flag=BY_FULL)
    if not isinstance(verdict, Allow) or judge.is_granted():
        return verdict
    why = "This folder can have no network of its own here, so the command could reach any host."
    approval = Approval(tool, "command", need.command, why, rules=suggestions.for_command(judge))
    return AskFirst(approval, confinement, BY_FULL)


def _mode_runs_commands(mode: Mode, confinement: Confinement) -> bool:
    return mode == "full" or (confinement != "none" and mode != "ask")
