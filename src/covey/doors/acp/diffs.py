"""Unified diffs as the pairs of old and new text that editors take."""

import re

from covey.doors.acp.editor import text_block
from covey.protocol.base import JsonObject

_HUNK_HEADER = re.compile(r"^@@ .*\n", re.MULTILINE)
_LINE = re.compile(r"^([ +-])(.*)(\n\\ No newline at end of file)?$", re.MULTILINE)
_REMARK = re.compile(r"^\\ (?!No newline)(.*)$", re.MULTILINE)


def diff_blocks(path: str, diff: str) -> list[JsonObject]:
    """A block for each hunk, and one for any remark, such as that the diff was cut."""
    header, *hunks = _HUNK_HEADER.split(diff)
    is_new_file = header.startswith("--- /dev/null\n")
    blocks: list[JsonObject] = [
        {
            "type": "diff",
            "path": path,
            "oldText": None if is_new_file else _side(hunk, "-"),
            "newText": _side(hunk, "+"),
        }
        for hunk in hunks
    ]
    remarks = _REMARK.findall(diff)
    return blocks + [{"type": "content", "content": text_block(remark)} for remark in remarks]


def _side(hunk: str, sign: str) -> str:
    return "".join(
        text if lacks_newline else f"{text}\n"
        for mark, text, lacks_newline in _LINE.findall(hunk)
        if mark in (" ", sign)
    )
