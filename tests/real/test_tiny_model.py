"""`covey run` with a real model behind llama.cpp."""

import json

import pytest

pytestmark = pytest.mark.real


def test_a_real_model_creates_a_file_and_reads_it_back(llama_url, protocol, home, cli, project):
    home.configure(model="test/tiny", mode=None)
    home.provider(base_url=f"{llama_url}/v1", context_window=8192)

    done = cli("run", "create hello.txt containing hi, then read it back", timeout=900)

    assert done.returncode == 0, done.stdout + done.stderr
    assert (project / "hello.txt").read_text().strip() == "hi"
    assert "hi" in done.stdout
    [session] = json.loads(cli("sessions", "list", "--json").stdout)
    exported = cli("sessions", "export", session["sessionId"]).stdout
    events = [json.loads(line) for line in exported.splitlines()[1:]]
    results = [event["data"] for event in events if event["type"] == "tool/result"]
    assert [(result["name"], result["state"]) for result in results] == [
        ("write", "done"),
        ("read", "done"),
    ]
    assert "hi" in results[1]["text"]
