"""What is missing or wrong in a set-up, as `covey run` and `covey doctor` tell it."""

import json
import shlex
import sqlite3
import ssl
import subprocess
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

HEAVY_LIBRARIES = {
    *("acp", "bs4", "mcp", "PIL", "pydantic", "rich", "starlette"),
    *("tomlkit", "uvicorn", "yaml"),
}


def findings(done):
    """The doctor's lines, by topic."""
    return {line.split()[1]: line for line in done.stdout.splitlines()}


async def test_with_no_model_both_say_how_to_set_one_up(cli, inline, home):
    home.config_file.unlink()

    for done in (cli("run", "hi"), await inline("doctor")):
        assert done.returncode == 2
        assert 'model = "PROVIDER/MODEL"' in done.stdout + done.stderr


async def test_a_mistake_in_the_config_names_the_file_and_the_key(cli, inline, home):
    home.provider(context_window="large")

    for done in (cli("run", "hi"), await inline("doctor")):
        assert done.returncode == 2
        assert str(home.config_file) in done.stdout + done.stderr
        assert "context_window" in done.stdout + done.stderr


def test_a_wrong_key_names_the_fix_and_the_prompt_waits(cli, home, model):
    home.provider(api_key_env="TEST_KEY")
    model.rules.key = "right"
    model.script("Hello.")

    refused = cli("run", "greet me", env={"TEST_KEY": "wrong"})
    assert refused.returncode == 2
    assert "TEST_KEY" in refused.stderr

    assert cli("run", "-c", env={"TEST_KEY": "right"}).stdout == "Hello.\n"
    assert model.requests[-1].user_texts[0] == "greet me"


async def test_a_home_from_a_newer_covey_is_refused_and_left_alone(cli, inline, home):
    await inline("sessions", "list")
    [database] = home.path.rglob("*.db")
    with closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA user_version = 999")
    before = database.read_bytes()

    done = cli("run", "hi")

    assert done.returncode == 2
    assert "newer Covey" in done.stderr
    assert database.read_bytes() == before


async def test_the_doctor_passes_a_sound_set_up_and_names_missing_programs(
    inline, environment, tmp_path, scratch
):
    sound = await inline("doctor")
    assert sound.returncode == 0
    assert findings(sound)["model"].split() == ["ok", "model", "test/scripted"]

    (scratch / "user" / ".claude").mkdir(exist_ok=True)
    environment["PATH"] = str(tmp_path)
    bare = await inline("doctor")
    assert bare.returncode == 2
    assert "install git" in findings(bare)["git"]
    assert findings(bare)["claude"].startswith("warning")
    assert findings(bare)["codex"].startswith("ok")


async def test_the_doctor_names_each_broken_guard(inline, home):
    (home.path / "rules.toml").write_text('deny = ["read(a, b)"]')
    (home.path / "extensions").mkdir()
    (home.path / "extensions/guard.py").write_text("import no_such_module")
    done = await inline("doctor")
    assert done.returncode == 2
    assert "several paths" in findings(done)["rules"]
    assert "guard.py:1" in findings(done)["ext"]


async def test_the_doctor_names_a_broken_file_of_rules_or_servers(inline, home):
    (home.path / "rules.toml").write_text("deny = [read")
    (home.path / "mcp.json").write_text('{"mcpServers": ')

    done = await inline("doctor")

    assert done.returncode == 2
    assert str(home.path / "rules.toml") in findings(done)["rules"]
    assert str(home.path / "mcp.json") in findings(done)["mcp"]


def test_a_plain_run_imports_no_heavy_library(cli, model):
    model.script("Hello.")

    done = cli("run", "hi", env={"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "Hello.\n"
    assert "msgspec" in imported
    assert not imported & HEAVY_LIBRARIES


class ModelListing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "scripted"}]}).encode())


@pytest.fixture
def certificate(home, tmp_path):
    """That of an HTTPS provider, which the home now uses."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    address = "subjectAltName=IP:127.0.0.1"
    command = [*request.split(), "-addext", address, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), ModelListing) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        home.provider(base_url=f"https://127.0.0.1:{server.server_port}/v1")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield certificate
        server.shutdown()


def test_the_certificates_of_the_environment_decide_whom_to_trust(cli, certificate):
    assert "No secure connection" in findings(cli("doctor"))["model"]

    trusting = cli("doctor", env={"SSL_CERT_FILE": str(certificate)})
    assert findings(trusting)["model"].startswith("ok")


@pytest.fixture
def one_key(home, model, environment):
    """No settings, and one provider's key in the environment."""
    home.config_file.unlink()
    environment.update(OPENAI_API_KEY="made-up", OPENAI_BASE_URL=model.base_url)
    model.rules.models = ["text-embedding-3", "small", "large"]
    model.script("Hello there")


def test_with_one_key_and_no_model_run_names_a_command_that_works(cli, one_key):
    refused = cli("-p", "it's me")
    assert (refused.returncode, "embedding" in refused.stderr) == (2, False)
    command = next(line for line in refused.stderr.split("\n") if "covey run -m" in line)
    assert cli(*shlex.split(command)[1:]).stdout == "Hello there\n"


def test_the_command_is_named_even_if_the_key_may_not_list_models(cli, one_key, model):
    model.rules.key = "another"
    assert "covey run -m openai/MODEL hi" in cli("run", "hi").stderr


def test_with_one_key_and_no_model_a_terminal_offers_the_models(terminal, one_key, home, model):
    screen = terminal("run", "hi")
    screen.answer("a part of its name", "larg")
    screen.answer("a part of its name", "1")
    assert screen.exit_code() == 0
    assert model.requests[-1].body["model"] == "large"
    assert 'model = "openai/large"' in home.config_file.read_text()
