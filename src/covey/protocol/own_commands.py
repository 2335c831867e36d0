"""How the model is told of a command that the person ran with `!`."""

from covey.protocol.events import Task

HEADING = "[The user ran this command in the session's folder]\n$ "


def report_of(task: Task, output: str) -> str:
    """The heading, the command, its output, and how it ended unless it succeeded."""
    parts = [HEADING + task.command, output.rstrip("\n"), _ending(task)]
    return "\n".join(filter(None, parts))


def _ending(task: Task) -> str:
    if task.state == "stopped":
        return "[Stopped.]"
    if task.state == "lost":
        return "[It ended when Covey did.]"
    if task.exit_code is None:
        return "[Killed.]"
    return f"[Exit code {task.exit_code}.]" if task.exit_code else ""
