"""Letting the person edit a text in their own editor."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory


class EditorError(Exception):
    """The editor could not be run, or has failed. The message is for a person."""


async def edit_text(text: str, name: str, terminal: int) -> str:
    """`name` is that of the file which the editor gets, and `terminal` is a descriptor."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with TemporaryDirectory(prefix="covey-") as folder:
        file = Path(folder, name)
        await asyncio.to_thread(file.write_text, text, "utf-8")
        # As for git, the variable holds a piece of a command line, such as `code --wait`.
        command = ("/bin/sh", "-c", f'exec {editor} "$0"', file)
        process = await asyncio.create_subprocess_exec(
            *command, stdin=terminal, stdout=terminal, stderr=terminal
        )
        try:
            status = await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
        if status != 0:
            raise EditorError(f"The editor `{editor}` ended with {status}, so nothing was changed.")
        return await asyncio.to_thread(file.read_text, "utf-8-sig", "replace")
