"""Markdown as a model's reader wants it. Its libraries are slow to load, so import it late."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.table import Table

_PARSER = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])
"""rich's own takes `Vec<String>` for HTML, and leaves it out."""


class _WholeTable(TableElement):
    """rich would cut off a path or any other word that is wider than its column."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for piece in super().__rich_console__(console, options):
            if isinstance(piece, Table):
                for column in piece.columns:
                    column.overflow = "fold"
            yield piece


class TerminalMarkdown(Markdown):
    """Its lines stay lines, as their writer expects of a terminal."""

    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "table_open": _WholeTable,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for block in self.parsed:
            if block.tag == "h1":  # rich would centre it, far from its text.
                block.tag = "h2"
            for token in block.children or []:
                if token.type == "softbreak":
                    token.type = "hardbreak"
