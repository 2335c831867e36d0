"""The editor's pure core, against files built so that the right answer is known."""

import codecs
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.machine.diffs import unified_diff
from covey.machine.errors import FileError
from covey.machine.local.files.replacing import replace, rewrite
from covey.machine.secrets.masking import Masker

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

ENDINGS = st.sampled_from(["\n", "\r\n"])
MARKED_CODECS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "gb18030"]


def surroundings(*extra):
    pieces = ["a", " ", "\t", "\n", "\r\n", "\r", "é", "中", "😀", "\u2028", "\ufeff", *extra]
    return st.lists(st.sampled_from(pieces), max_size=20).map("".join)


@seeded
@given(st.sampled_from(MARKED_CODECS), st.data(), ENDINGS, st.text("xé😀 ", min_size=1))
def test_a_file_with_a_bom_keeps_every_byte_outside_the_edit(codec, data, ending, word):
    around = surroundings("\ud83d") if codec.startswith("utf") else surroundings()
    before, after = data.draw(around), data.draw(around)

    def saved(middle):
        return f"\ufeff{before}{middle}{ending}{after}".encode(codec, "surrogatepass")

    result = replace(saved(f"OLD{ending}TEXT"), "OLD\nTEXT", f"N\n{word}\nW", Masker(), every=False)
    assert result.data == saved(f"N{ending}{word}{ending}W")


@seeded
@given(st.lists(st.binary(max_size=30), min_size=2, max_size=5), ENDINGS)
def test_an_ascii_compatible_file_keeps_every_byte_outside_the_edits(parts, ending):
    parts = [b"#" + part.replace(b"\0", b"").replace(b"OLD", b"") for part in parts]
    old, new = f"OLD{ending}".encode(), f"one{ending}two{ending}".encode()
    result = replace(old.join(parts), "OLD\n", "one\ntwo\n", Masker(), every=True)
    assert (result.data, result.count) == (new.join(parts), len(parts) - 1)


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "a\nB\nc\nd", b"a\r\nB\nc\r\nd"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb\n", "a\r\nb", "a\r\nx\r\nb", b"a\nx\nb\n"),
        (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
        (b"1 \xe9 1\n", "1 \ufffd 1", "2 \ufffd 2", b"2 \xe9 2\n"),
        (b"\xe2\x80 \xff\n", "\ufffd\ufffd ", "", b"\xff\n"),
        (b"\t\tx\n\ty\n", "        x\n    y", "        X\n    y", b"\t\tX\n\ty\n"),
        (b"\t\tx\n", "    x", "    x\n      y", b"\t\tx\n\t\t\ty\n"),
        (b"if:\n    x\n", "if:\n\tx", "if:\n\tx\n\ty", b"if:\n    x\n    y\n"),
    ],
)
def test_an_edit_follows_the_file(data, old, new, expected):
    assert replace(data, old, new, Masker(), every=False).data == expected


@pytest.mark.parametrize(
    ("data", "old", "cause"),
    [
        (b"aaa", "aa", "more than once"),
        (b"\tx\n\tx\n", "    x", "not in the file"),
        (b"a\0b", "a", "binary"),
        (codecs.BOM_UTF16_LE + b"a\0b", "a", "byte 4 is not valid"),
    ],
)
def test_a_doubtful_edit_is_refused(data, old, cause):
    with pytest.raises(FileError, match=cause):
        replace(data, old, "new", Masker(), every=False)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"x\r\ny", "é\r\nb\r\n".encode()),
        (b"x\r\ny\n", "é\nb\n".encode()),
        ("\ufeffx\r\n".encode("utf-16-be"), "\ufeffé\r\nb\r\n".encode("utf-16-be")),
    ],
)
def test_a_rewrite_keeps_the_encoding_and_unmixed_line_endings(data, expected):
    assert rewrite(data, "é\nb\n", Masker()) == expected


@seeded
@given(st.text("ab\n\n\n", max_size=60), st.text("ab\n\n\n", max_size=20), st.data())
def test_a_diff_applied_to_the_old_text_gives_the_new(before, inserted, data):
    cut = data.draw(st.integers(0, len(before)))
    after = before[:cut] + inserted + before[cut + 3 :]
    diff = unified_diff("a", before, after).replace("\n\\ No newline at end of file", "$")
    lines = before.splitlines(keepends=True)
    hunks = re.findall(r"@@ -(\d+),(\d+) .* @@\n((?:[-+ ].*\n)*)", diff)
    for start, length, body in reversed(hunks):
        rows = [row.replace("$\n", "") for row in body.splitlines(keepends=True)]
        span = slice(max(0, int(start) - 1), max(0, int(start) - 1) + int(length))
        assert lines[span] == [row[1:] for row in rows if row[0] != "+"]
        lines[span] = [row[1:] for row in rows if row[0] != "-"]
    assert "".join(lines) == after
