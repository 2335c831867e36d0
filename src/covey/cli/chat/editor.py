"""The message being written: its history, its pastes, its completions and its images."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory

from covey.cli.output import one_line, printable
from covey.cli.prompt import read_attachment
from covey.protocol.base import well_formed
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import Attachment, Command

FOLDED_LINES, FOLDED_CHARACTERS = 8, 1000
"""A paste with more of either is folded to a mark."""
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

_PASTE_MARK = re.compile(r"\[Pasted text #\d+, [\d,]+ lines?\]")
_WORD = re.compile(r"""(?<!\S)@?(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\.|\S)+))""")
"""Terminals quote a file that is dropped on them, or put backslashes before its spaces."""
_PUNCTUATION = re.compile(r"^[(`]+|[.,;:?!)`]{1,4}$|[，。；：？！、][^.]*$")  # noqa: RUF001
"""What a sentence puts around a path. Chinese goes on after it with no space."""


class Editor:
    def __init__(self, history: Path) -> None:
        self._pastes: dict[str, str] = {}
        self.buffer = Buffer(
            # A search for completions costs a redraw, even if it finds none.
            complete_while_typing=Condition(lambda: self.is_completing),
            history=_PrivateHistory(history),
        )

    @property
    def text(self) -> str:
        """With the pastes unfolded."""
        unfolded = _PASTE_MARK.sub(
            lambda mark: self._pastes.get(mark[0], mark[0]), self.buffer.text
        )
        return well_formed(unfolded)

    @property
    def is_completing(self) -> bool:
        """Whether the cursor is in a command's name or a path, whose completions may yet come."""
        return bool(_word_to_complete(self.buffer.document))

    def paste(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.rstrip("\n").count("\n") + 1
        if lines > FOLDED_LINES or len(text) > FOLDED_CHARACTERS:
            mark = f"[Pasted text #{len(self._pastes) + 1}, {lines:,} line{'s' * (lines > 1)}]"
            self._pastes[mark], text = text, mark
        self.buffer.insert_text(text)

    def take(self) -> str:
        """Empty the editor. Its text goes to the history, so that Up brings it back."""
        text = self.text.strip()
        if text and [text] != self.buffer.history.get_strings()[-1:]:
            self.buffer.history.append_string(text)
        self.buffer.reset()
        return text

    def replace(self, text: str) -> None:
        self.buffer.document = Document(text)

    def give_back(self, text: str) -> None:
        """Put a text before whatever has been typed since."""
        self.replace("\n".join(filter(None, [text, self.buffer.text])))

    def complete(self) -> bool:
        """Take the chosen completion, or else the first. Returns whether that changed the text."""
        state = self.buffer.complete_state
        if not (state and state.completions):
            return False
        typed = state.original_document.text
        self.buffer.apply_completion(state.current_completion or state.completions[0])
        return self.buffer.text.strip() != typed.strip()


class _PrivateHistory(FileHistory):
    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self._file = file

    def store_string(self, string: str) -> None:
        with suppress(OSError):  # A full disk must not keep a message from being sent.
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.touch(mode=0o600)
            super().store_string(string)


class Completions(Completer):
    """Commands after a `/` at the start, and paths after an `@`. The host knows both."""

    def __init__(
        self,
        commands: Callable[[], Awaitable[list[Command]]],
        paths: Callable[[str], Awaitable[list[str]]],
    ) -> None:
        self._commands = commands
        self._paths = paths

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        word = _word_to_complete(document)
        with suppress(CoveyError):
            if word.startswith("/"):
                for command in sorted(await self._commands(), key=lambda it: it.name != word[1:]):
                    if (name := f"/{one_line(command.name)}").startswith(word):
                        about = one_line(command.description)
                        yield Completion(f"{name} ", -len(word), name, about)
            elif word.startswith("@"):
                for path in map(printable, await self._paths(word[1:])):
                    mention = f'@"{path}" ' if " " in path else f"@{path} "
                    yield Completion(mention, -len(word), one_line(path))


def _word_to_complete(document: Document) -> str:
    before = document.text_before_cursor
    word = before.rpartition("\n")[2].rpartition(" ")[2]
    return word if word.startswith("@") or (word == before and word.startswith("/")) else ""


def images_named_in(text: str, folder: Path) -> list[Attachment]:
    """Each image file of this machine whose path is a word of `text`."""
    files = []
    for double_quoted, single_quoted, bare in _WORD.findall(text):
        word = double_quoted or single_quoted or _PUNCTUATION.sub("", bare.replace("\\", ""))
        if word.lower().endswith(IMAGE_SUFFIXES):
            with suppress(OSError, RuntimeError):  # It is too long for a path, or names no user.
                if (file := folder / Path(word).expanduser()).is_file():
                    files.append(file)
    return [read_attachment(file) for file in dict.fromkeys(files)]
