"""Standard output belongs to the protocol."""

import json
import signal
import subprocess

NOISE = """
import os, signal
signal.signal(signal.SIGUSR1, lambda *_: (print("printed", flush=True), os.system("echo child")))
"""


def test_stray_output_goes_to_standard_error_and_bad_lines_are_answered(cli, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NOISE)
    pipe = subprocess.PIPE
    agent = cli.start("acp", env={"PYTHONPATH": str(tmp_path)}, stdin=pipe, stdout=pipe)

    def exchange(line):
        agent.stdin.write(line.encode() + b"\r\n")
        agent.stdin.flush()
        return json.loads(agent.stdout.readline())

    def request(method, **params):
        return exchange(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))

    assert request("initialize", protocolVersion=7)["result"]["protocolVersion"] == 1
    agent.send_signal(signal.SIGUSR1)
    agent.wait_for("printed\nchild\n")

    assert exchange("not JSON")["error"]["code"] == -32700
    assert request("session/unheard_of")["error"]["code"] == -32601
    assert "absolute" in request("session/new", cwd=".", mcpServers=[])["error"]["message"]
    assert "No such file" in request("session/new", cwd="/no/x", mcpServers=[])["error"]["message"]

    agent.stdout.close()
    assert agent.wait(30) == 0
