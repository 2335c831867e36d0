import base64
import codecs
import io
import os
import random
import struct

import PIL.Image
import pytest

from covey.machine.images import load_image
from covey.testing import call


def picture(size, kind="PNG", mode="RGB", **options):
    buffer = io.BytesIO()
    PIL.Image.new(mode, size).save(buffer, kind, **options)
    return buffer.getvalue()


def opened(image):
    return PIL.Image.open(io.BytesIO(base64.b64decode(image.data)))


async def test_lines_are_numbered_and_split_only_at_newlines(use_tool, project):
    (project / "é.txt").write_text("\tone\ntwo\u2028still\x0ctwo\x85\n\nfour", encoding="utf-8")
    result = await use_tool("read", path="é.txt")
    assert result.text == "1|\tone\n2|two\u2028still\x0ctwo\x85\n3|\n4|four"


async def test_a_file_reads_the_same_however_it_was_saved(use_tools, project):
    marked = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "gb18030")
    for codec in marked:
        (project / codec).write_bytes("\ufeff中文\r\n😀\r\n".encode(codec))
    results = await use_tools(*(call("read", path=codec) for codec in marked))
    assert [result.text for result in results] == ["1|中文\n2|😀"] * len(marked)


async def test_what_does_not_decode_is_shown_as_well_formed_text(use_tool, project):
    (project / "legacy").write_bytes(b"caf\xe9\xbb\n")
    (project / "lone").write_bytes(codecs.BOM_UTF16_LE + b"a\0\x3d\xd8b\0")
    assert (await use_tool("read", path="legacy")).text == "1|caf\ufffd\ufffd"
    assert (await use_tool("read", path="lone")).text == "1|a\ufffdb"


async def test_a_range_says_how_to_continue(use_tool, project):
    (project / "a").write_text("".join(f"line {number}\n" for number in range(1, 3001)))
    result = await use_tool("read", path="a", offset=10, limit=2)
    assert result.text == "10|line 10\n11|line 11\n[Lines 10-11 of 3000. Continue with offset=12.]"
    assert (await use_tool("read", path="a")).text.endswith("Continue with offset=2001.]")
    past = await use_tool("read", path="a", offset=3001)
    assert (past.state, "it has 3000 lines" in past.text) == ("failed", True)


async def test_output_is_capped_by_line_and_in_total(use_tool, project):
    (project / "bundle.js").write_text("😀" * 300_000 + "\n" + ("x" * 1000 + "\n") * 200)
    result = await use_tool("read", path="bundle.js")
    assert result.text.startswith("1|" + "😀" * 2000 + "… [298000 more characters]\n2|x")
    assert len(result.text.encode()) < 52_000
    assert "limit=1" in result.text
    assert "😀" * 12_000 in (await use_tool("read", path="bundle.js", limit=1)).text


async def test_a_huge_file_can_be_read_but_not_changed(use_tool, project):
    with (project / "huge.log").open("wb") as file:
        file.write(b"entry\n" * 5000)
        file.truncate(5_000_000_000)
    result = await use_tool("read", path="huge.log", offset=4000, limit=1)
    assert result.text == "4000|entry\n[Lines 4000-4000. Continue with offset=4001.]"
    refused = await use_tool("edit", path="huge.log", old_string="entry", new_string="x")
    assert "over 20 MB" in refused.text


async def test_what_is_not_a_text_file_is_refused_at_once(use_tools, project):
    os.mkfifo(project / "pipe")
    (project / "program").write_bytes(b"\x7fELF\0\0\0")
    (project / "loop").symlink_to("loop")
    causes = {
        "pipe": "not a regular file",
        "program": "is binary",
        "loop": "symbolic links",
        "missing": "does not exist",
        "a\0b": "NUL",
    }
    *reads, written, searched = await use_tools(
        *(call("read", path=path) for path in causes),
        call("write", path="pipe", content="x"),
        call("grep", path="pipe", pattern="x"),
    )
    for result, cause in zip(reads, causes.values(), strict=True):
        assert (result.state, cause in result.text) == ("failed", True), result.text
    assert "not a regular file" in written.text
    assert "not a regular file" in searched.text


async def test_an_empty_file_says_so(use_tool, project):
    (project / "a").touch()
    assert (await use_tool("read", path="a")).text == "[The file is empty.]"


async def test_a_name_that_is_not_utf8_can_be_listed_read_and_edited(use_tool, project):
    path = project / os.fsdecode(b"caf\xe9.txt")
    try:
        path.write_text("old")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    name = (await use_tool("glob", pattern="*.txt")).text
    assert name == "caf\\xe9.txt"
    assert (await use_tool("read", path=name)).text == "1|old"
    await use_tool("write", path=name, content="new")
    assert path.read_text() == "new"


async def test_an_image_is_known_by_its_bytes_and_a_small_one_is_kept(use_tool, project):
    data = picture((30, 20), "JPEG")
    (project / "misnamed.png").write_bytes(data)
    (image,) = (await use_tool("read", path="misnamed.png")).images
    assert (image.media_type, base64.b64decode(image.data)) == ("image/jpeg", data)


async def test_a_broken_image_never_reaches_the_model(use_tool, project):
    (project / "a.png").write_bytes(picture((300, 300))[:-60])
    result = await use_tool("read", path="a.png")
    assert (result.state, result.images) == ("failed", [])
    assert "a.png cannot be used as a PNG image" in result.text


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", "RGBA"), ("PNG", "I;16"), ("GIF", "P"), ("JPEG", "CMYK"), ("BMP", "1"), ("TIFF", "L")],
)
def test_a_wide_image_is_shrunk_to_a_type_that_providers_take(kind, mode):
    image = load_image(picture((4000, 100), kind, mode), "a")
    assert opened(image).size == (2000, 50)
    assert image.media_type == opened(image).get_format_mimetype()
    assert image.media_type in ("image/png", "image/jpeg")


def test_a_heavy_image_is_made_light():
    noise = PIL.Image.frombytes("RGBA", (520, 520), random.Random(1).randbytes(520 * 520 * 4))
    noise.save(buffer := io.BytesIO(), "PNG", compress_level=0)
    assert buffer.tell() > 1_000_000
    assert len(base64.b64decode(load_image(buffer.getvalue(), "a").data)) <= 1_000_000


def test_a_photo_is_turned_upright():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    assert opened(load_image(picture((40, 20), "JPEG", exif=exif), "a")).size == (20, 40)


def test_an_absurd_image_is_refused_by_its_header():
    bitmap = bytearray(picture((1, 1), "BMP"))
    struct.pack_into("<ii", bitmap, 18, 9000, 9000)  # its width and height
    with pytest.raises(ValueError, match="9000x9000 is over the limit"):
        load_image(bytes(bitmap), "a")


@pytest.mark.parametrize("text", [b"", b"BMW makes cars", b"GIF89a is an old format", b"<svg/>"])
def test_text_is_not_taken_for_an_image(text):
    assert load_image(text, "a") is None
