"""Every kind of settings file at once, in a real turn."""

import json
import sys
from pathlib import Path

from covey import Client
from covey.protocol.events import StepWarning, ToolResult
from covey.protocol.methods.folders import FolderTrust
from covey.testing import Calls, call
from tests.support import history

SERVER = Path(__file__).parents[1] / "mcp_client" / "stdio_server.py"


def save_on_windows(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")


async def test_a_bom_crlf_and_paths_beyond_ascii_change_nothing(home, model, tmp_path):
    own_home, project = tmp_path.resolve() / "Zoë's home", tmp_path.resolve() / "项目 №1"
    server = {"command": sys.executable, "args": ["-IS", str(SERVER), "${workspaceFolder}"]}
    files = {
        own_home / "config.toml": home.config_file.read_text(),
        own_home / "mcp.json": json.dumps({"mcpServers": {"s": server}}, indent=2),
        project / ".covey/config.toml": '# 模型\nmodel = "test/modèle"\n',
        project / "AGENTS.md": "# Règles\n\nSay café.\n",
        project / ".agents/skills/发布/SKILL.md": "---\ndescription: Livre\n---\nTag.\nPush.\n",
    }
    for file, text in files.items():
        save_on_windows(file, text)

    model.script(Calls(call("skill", name="发布"), call("mcp__s__echo", words="hi")), "Done.")
    async with Client.embedded(own_home) as covey:
        await covey.call(FolderTrust(str(project)))
        session = await covey.create(cwd=project)
        assert (await session.run("Go.")).text == "Done."
        assert await history(covey, session.id, StepWarning) == []
        skill, echo = await history(covey, session.id, ToolResult)

    request = model.requests[0]
    assert request.model == "modèle"
    assert "# Règles\n\nSay café." in request.system
    assert "发布: Livre" in request.system
    assert not {"\r", "\ufeff"} & set(request.system)
    assert (skill.text.partition("\n")[2], echo.text) == ("Tag.\nPush.", "hi")
