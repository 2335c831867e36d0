"""How the watch on guarded files hears that something other than the person may change them."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from covey.machine.local.children.child import Child

Follow = Callable[[Child], None]
"""Makes the watch last until that process and all its descendants have ended."""


class ChangeWatch:
    """Each default does nothing. `reach` is the files and folders that may be written."""

    def starting(
        self, session_id: str, cwd: Path, reach: list[Path]
    ) -> AbstractAsyncContextManager[Follow]:
        """Around the start of a command. The block passes its process to the function it gets."""
        return nullcontext(lambda child: None)

    def changing(
        self, session_id: str, cwd: Path | None, reach: list[Path]
    ) -> AbstractAsyncContextManager[None]:
        """Around a change that is no such process, as a merge is."""
        return nullcontext()

    async def finish(self) -> None:
        """Once the last process has ended."""
