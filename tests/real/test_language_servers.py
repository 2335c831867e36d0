"""pyright and typescript-language-server, in the default mode and so in the sandbox."""

import json

import psutil
import pytest

from tests.support import eventually

pytestmark = pytest.mark.real

PYRIGHT = "pyright@1.1.414"
TYPESCRIPT = "typescript-language-server@6.1.0 typescript@5.9.3"


@pytest.fixture(autouse=True)
def default_mode(home):
    home.configure(mode=None, lsp={"wait": 120})


def servers(program):
    children = psutil.Process().children(recursive=True)
    return [it for it in children if program in " ".join(it.as_dict(["cmdline"])["cmdline"] or ())]


def new_errors(result):
    assert result.state == "done", result.text
    assert "Not checked" not in result.text
    return result.text.partition("New errors, from ")[2].splitlines()[1:]


async def test_pyright(npm_tool, use_tool, home, model, project):
    npm_tool(PYRIGHT)
    (project / "shapes.py").write_text('old: int = "wrong"\n\ndef area(r: int):\n    return r\n')
    (project / "größe 1.py").write_text('from shapes import area\n\nprint("😀", area(2))\n')

    moved = await use_tool("edit", path="shapes.py", old_string="old:", new_string="\nold:")
    assert new_errors(moved) == []
    assert len(model.requests[0].raw) < 12_000
    broken = await use_tool("edit", path="shapes.py", old_string="return r", new_string="return q")
    assert new_errors(broken) == ['shapes.py:5: "q" is not defined']

    found = await use_tool("lsp", action="definition", path="größe 1.py", symbol="area", line=3)
    assert found.text == "shapes.py:4: def area(r: int):"
    found = await use_tool("lsp", action="references", path="shapes.py", symbol="area")
    assert 'größe 1.py:3: print("😀", area(2))' in found.text

    widened = await use_tool("edit", path="shapes.py", old_string="r: ", new_string="r, q: ")
    assert new_errors(widened) == ['größe 1.py:3: Argument missing for parameter "q"']

    await use_tool("bash", command="echo 'SIDES = 4' > square.py")
    written = await use_tool("write", path="new.py", content="from square import SIDES, NONE\n")
    assert new_errors(written) == ['new.py:1: "NONE" is unknown import symbol']

    assert servers("pyright-langserver")
    home.configure(lsp={"idle_timeout": 0.1})
    assert "shapes.py:2: " in (await use_tool("lsp", action="errors", path="shapes.py")).text
    await eventually(lambda: not servers("pyright-langserver"))


async def test_typescript(npm_tool, use_tool, home, project):
    npm_tool(TYPESCRIPT)
    (project / "tsconfig.json").write_text(json.dumps({"compilerOptions": {"strict": True}}))
    shapes = 'const old: number = "";\r\nexport function area(r: number) {\r\n  return r;\r\n}\r\n'
    (project / "shapes.ts").write_bytes(shapes.encode("utf-8-sig"))
    (project / "main.ts").write_text('import { area } from "./shapes";\narea(2);\n')

    moved = await use_tool("edit", path="shapes.ts", old_string="const", new_string="\nconst")
    assert new_errors(moved) == []
    broken = await use_tool("edit", path="shapes.ts", old_string="return r", new_string="return q")
    assert new_errors(broken) == ["shapes.ts:4: Cannot find name 'q'."]

    found = await use_tool("lsp", action="references", path="shapes.ts", symbol="area")
    assert "main.ts:2: area(2);" in found.text
    found = await use_tool("lsp", action="definition", path="main.ts", symbol="area", line=2)
    assert found.text == "shapes.ts:3: export function area(r: number) {"

    wider = {"old_string": "(r: ", "new_string": "(r: number, q: "}
    widened = await use_tool("edit", path="shapes.ts", **wider)
    assert new_errors(widened) == ["main.ts:2: Expected 2 arguments, but got 1."]

    assert servers("tsserver")
    home.configure(lsp={"idle_timeout": 0.1})
    assert "shapes.ts:2: " in (await use_tool("lsp", action="errors", path="shapes.ts")).text
    await eventually(lambda: not servers("tsserver") and not servers("typescript-language-server"))
