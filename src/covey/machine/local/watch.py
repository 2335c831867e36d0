"""How acceptance hears that files may change by other hands than the person's."""

from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from covey.machine.local.children.child import Child


class ChangeWatch:
    """Each default does nothing. `reach` is the files and folders that may be written."""

    async def follow(self, session_id: str, cwd: Path, child: Child, reach: list[Path]) -> None:
        """Before a command, job, script or check is released."""

    def changing(
        self, session_id: str, cwd: Path | None, reach: list[Path]
    ) -> AbstractAsyncContextManager[None]:
        """Around a change that is no such process, as a merge is."""
        return nullcontext()

    async def finish(self) -> None:
        """Once the last process has ended."""
