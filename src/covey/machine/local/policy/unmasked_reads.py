"""Keeping files of secrets from an agent whose tools' output Covey cannot mask. It all blocks."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from covey.machine.local.paths import spell
from covey.machine.local.policy.command_files import NamedFiles
from covey.machine.local.policy.denied_files import read_command
from covey.machine.local.policy.patterns import PathPattern
from covey.machine.local.policy.rules import RuleBook, rule_error
from covey.machine.local.policy.verdicts import BY_FULL, Allow, AskFirst, Deny, Verdict
from covey.machine.needs import ReadPath, RunCommand
from covey.protocol.asks import Approval


def review_unmasked(
    tool: str,
    need: ReadPath | RunCommand,
    verdict: Allow | AskFirst,
    rules: RuleBook,
    secret_files: Sequence[Path],
) -> Verdict:
    """Ask before a read of a file of secrets. A search is refused, as the agent can narrow it."""
    allowed = [pattern for _, pattern in rules.select("allow", ("read",), PathPattern)]
    closed = [path for path in secret_files if not any(it.matches(path) for it in allowed)]
    if not closed:
        return verdict
    if isinstance(need, ReadPath):
        named, approval = NamedFiles([need.path]), Approval(tool, "read", spell(need.path), "")
    else:
        named = read_command(need.command, rules.cwd)[1]
        approval = Approval(tool, "command", need.command, "")
    if read := [path for path in closed if path in named.read]:
        why = f"{spell(read[0])} holds secrets, which this agent would send to its provider."
        if isinstance(verdict, AskFirst):
            approval = replace(verdict.approval, why=f"{why} {verdict.approval.why}")
        else:
            offered = [f"read({spell(path)})" for path in read]
            offered = [] if any(map(rule_error, offered)) else offered
            approval = replace(approval, why=why, rules=offered)
        return AskFirst(approval, verdict.confinement, BY_FULL)
    for path in closed:
        if any(descent.reaches(path) for descent in named.descents):
            advice = f"Leave it out, as with --exclude={path.name}, or name narrower folders."
            return Deny(f"Not run: it would read {spell(path)}, which holds secrets. {advice}")
    return verdict
