"""The MCP servers that an editor names."""

from acp import schema

from covey.doors.acp.agent import by_name


def test_they_take_the_form_of_mcp_json():
    pairs = [{"name": "A", "value": "b"}]
    servers = [
        {"name": "local", "command": "/bin/server", "args": ["-v"], "env": pairs},
        {"name": "remote", "type": "http", "url": "http://example.invalid", "headers": pairs},
    ]
    request = schema.NewSessionRequest.model_validate({"cwd": "/", "mcpServers": servers})

    assert by_name(request.mcp_servers) == {
        "local": {"command": "/bin/server", "args": ["-v"], "env": {"A": "b"}},
        "remote": {"type": "http", "url": "http://example.invalid", "headers": {"A": "b"}},
    }
