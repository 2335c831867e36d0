"""The manual's pages, and the examples in them."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]

_parser = MarkdownIt().enable("table")
PAGES = {
    file: _parser.parse(file.read_text(encoding="utf-8"))
    for file in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


@dataclass(frozen=True)
class Example:
    """A block of code, or one command of a `sh` block."""

    page: str
    """The name of its file, without the folder."""
    language: str
    text: str


def _examples():
    for file, tokens in PAGES.items():
        for block in tokens:
            if block.type in ("fence", "code_block"):
                texts = _commands(block.content) if block.info == "sh" else [block.content]
                yield from (Example(file.name, block.info, text) for text in texts)


def _commands(script):
    return script.replace("\\\n", "").splitlines()


EXAMPLES = list(_examples())
TESTED: set[Example] = set()
"""Filled by `runs` and `runs_each`, as the test files are imported."""


def find(page, phrase):
    """The one example on the page that holds the phrase, or that is exactly that."""
    found = [each for each in EXAMPLES if each.page == page and phrase in each.text]
    found = [each for each in found if each.text == phrase] or found
    assert len(found) == 1, f"{len(found)} examples in {page} hold {phrase!r}"
    return found[0]


def runs(page, **phrases):
    """`@runs("cli.md", line="--json")` gives a test the text of that example, as `line`."""
    found = [find(page, phrase) for phrase in phrases.values()]
    TESTED.update(found)
    return pytest.mark.parametrize(list(phrases), [[each.text for each in found]], ids=[page])


def runs_each(examples):
    """Repeats a test for each of the examples, whose text it gets as `text`."""
    TESTED.update(examples)
    cases = [pytest.param(each.text, id=each.page) for each in examples]
    return pytest.mark.parametrize("text", cases)


def inline_parts(file, kind):
    """The tokens of one kind within a page's paragraphs, such as `code_inline` or `link_open`."""
    return [part for token in PAGES[file] for part in token.children or [] if part.type == kind]
