"""Recording a command that runs while no call does: a goal's check, or a hook for a stop."""

from collections.abc import Sequence

from covey.machine.local.calls import Observer
from covey.machine.tools import Output
from covey.protocol.base import Mode


async def begin_recording(observers: Sequence[Observer], command: str, mode: Mode) -> None:
    for observer in observers:
        await observer.before_standing_command(command, mode)


async def end_recording(observers: Sequence[Observer], printed: str) -> list[str]:
    """Returns what the person should be told."""
    output = Output(printed)
    for observer in observers:
        output = await observer.after_standing_command(output)
    return output.warnings
