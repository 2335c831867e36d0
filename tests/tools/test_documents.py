"""PDFs, notebooks, and names and texts with look-alike characters."""

import base64
import io
import json

from PIL import Image

from covey.testing import call


def pdf(*pages):
    """It has no table of offsets, which a reader rebuilds."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        stream = f"BT /F 12 Tf 9 50 Td ({text}) Tj ET"
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 99]{font}{contents}>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{it}\nendobj\n" for number, it in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


async def test_a_pdf_is_read_by_page_and_a_scan_is_shown(use_tools, project):
    (project / "a.pdf").write_bytes(pdf("First", "Second", ""))
    (project / "bad.pdf").write_bytes(b"%PDF-1.4\nnothing")
    whole, page, bad = await use_tools(
        call("read", path="a.pdf"),
        call("Read", file_path="a.pdf", pages="2"),
        call("read", path="bad.pdf"),
    )
    assert whole.text.startswith("[Page 1 of 3]\nFirst\n[Page 2 of 3]\nSecond\n[Page 3 of 3]\n")
    assert [image.name for image in whole.images] == ["a.pdf, page 3"]
    assert page.text == "[Page 2 of 3]\nSecond\n[Continue with offset=3.]"
    assert (len(page.images), bad.state) == (1, "failed")
    assert "damaged" in bad.text


async def test_a_notebook_is_read_and_edited_by_its_cells(use_tool, project):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    plot = {"data": {"image/png": base64.b64encode(picture.getvalue()).decode(), "text/plain": "P"}}
    error = {"ename": "E", "evalue": "", "traceback": ["\x1b[31mE\x1b[0m: no"]}

    def saved(*source):
        code = {"cell_type": "code", "outputs": [plot, error], "source": source}
        cells = [{"cell_type": "markdown", "source": "# Café"}, code]
        text = json.dumps({"cells": cells}, indent=1, ensure_ascii=False)
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    (project / "a.ipynb").write_bytes(saved('x = "a"\n', "plot(x)"))
    result = await use_tool("read", path="a.ipynb")
    assert [line.partition("|")[2] for line in result.text.split("\n")] == [
        *("[Cell 1: markdown]", "# Café", "[Cell 2: code]", 'x = "a"', "plot(x)"),
        *("[Output]", "P", "[Image]", "[Output]", "E: no"),
    ]
    assert len(result.images) == 1
    await use_tool("edit", path="a.ipynb", old_string='"a"\nplot', new_string='"b"\n\nshow')
    assert (project / "a.ipynb").read_bytes() == saved('x = "b"\n', "\n", "show(x)")


async def test_look_alikes_are_found_or_pointed_out(use_tools, project):
    (project / "cafe\u0301").mkdir()
    file = project / "cafe\u0301" / "9.41\u202fAM.txt"
    file.write_text("a = \u201cit\u2019s\u201d \u2013 1\u200b, b\np\u0430ss p\u0430ss\n")
    name = "caf\u00e9/9.41 AM.txt"
    read, grep, glob = await use_tools(
        call("read", path=name), call("grep", pattern="it's"), call("glob", pattern="* AM.txt")
    )
    assert "U+202F NARROW NO-BREAK SPACE" in read.text
    assert "U+2019" in grep.text
    assert glob.text.endswith(file.name)
    edited, doubtful, written = await use_tools(
        call("edit", path=name, old_string='a = "it\'s" - 1, b', new_string='c = "it\'s" - 1, d'),
        call("edit", path=name, old_string="pass", new_string="word"),
        call("write", path=name, content="twin"),
    )
    assert file.read_text() == "c = \u201cit\u2019s\u201d \u2013 1\u200b, d\np\u0430ss p\u0430ss\n"
    assert "look-alike" in edited.text
    assert "U+0430 CYRILLIC" in doubtful.text
    assert written.text.endswith(r"cafe\xcc\x81/9.41\xe2\x80\xafAM.txt")
    assert len(list(project.rglob("*"))) == 2
