"""Pieces of the terminal view. None of them reads its text as markup or lets a control through."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text
from rich.theme import Theme

from covey.cli.output import one_line, printable, visible
from covey.protocol.arguments import describe_arguments
from covey.protocol.asks import Approval
from covey.protocol.content import Todo
from covey.protocol.events import ToolResult

TAIL_CHARACTERS = 6_000

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_TODO_LOOKS = {"pending": ("○", ""), "active": ("●", "bold"), "done": ("✓", "dim")}
_RESULT_MARKS = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "denied": ("⊘", "yellow"),
    "not-run": ("-", "dim"),
    "unknown": ("?", "yellow"),
}
_THEME = Theme({"markdown.code": "cyan"})
"""rich puts code on black, which makes bars of it in a light terminal."""


def console_on(file: TextIO) -> Console:
    return Console(file=file, markup=False, emoji=False, highlight=False, theme=_THEME)


def indented(piece: RenderableType) -> Padding:
    return Padding(piece, (0, 0, 0, 2), expand=False)


def line(*parts: str | tuple[str, str] | Text) -> Text:
    """Cut, not wrapped, where the terminal ends."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def prose(text: str) -> RenderableType:
    from covey.cli.progress.markdown import TerminalMarkdown

    return TerminalMarkdown(printable(text))


def diff(unified: str, most_lines: int | None = None) -> Text:
    lines = visible(unified.replace("\r\n", "\n")).removesuffix("\n").split("\n")
    if lines[0].startswith("--- "):
        del lines[:2]
    shown = [Text(each, _DIFF_STYLES.get(each[:1], "dim")) for each in lines[:most_lines]]
    if hidden := len(lines) - len(shown):
        shown.append(Text(f"… {hidden:,} more lines", "dim"))
    return Text("\n").join(shown)


def mark_of(result: ToolResult) -> Text:
    return Text(*_RESULT_MARKS[result.state])


def changes(result: ToolResult, most_lines: int | None = None) -> Iterator[Text]:
    """The diff of each changed file, under its path where the call's own line does not tell it."""
    for change in result.changes:
        if result.more_changes or result.name == "bash":
            yield Text(one_line(change.path), "bold")
        yield diff(change.diff, most_lines)


def arguments(of_call: str, style: str) -> Text:
    lines = visible(describe_arguments(of_call)).split("\n")
    return Text("\n").join(Text(each, _DIFF_STYLES.get(each[:1], style)) for each in lines)


def approval(request: Approval) -> Group:
    """All that the person would allow, and why they are asked."""
    if request.action == "tool":
        parts = [arguments(request.target, "cyan")]
    else:
        parts = [Text(visible(request.target), "cyan")]
    if request.diff:
        parts.append(diff(request.diff))
    return Group(*parts, Text(visible(request.why), "dim"))


def todo_list(todos: Iterable[Todo]) -> Text:
    items = []
    for todo in todos:
        mark, style = _TODO_LOOKS[todo.state]
        items.append(Text(f"{mark} {one_line(todo.text)}", style))
    return Text("\n").join(items)


def tail(console: Console, text: str, rows: int, style: str = "") -> Text:
    """The last rows of `text`, as it wraps when indented."""
    lines = printable(_without_overwritten(text[-TAIL_CHARACTERS:])).strip("\n").split("\n")
    wrapped = Text("\n".join(lines[-rows:]), style).wrap(console, max(console.width - 2, 1))
    return Text("\n").join(wrapped[-rows:])


def _without_overwritten(text: str) -> str:
    """A progress bar redraws its line after a carriage return."""
    return "\n".join(each.rstrip("\r").rpartition("\r")[2] for each in text.split("\n"))
