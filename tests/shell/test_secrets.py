"""Credentials stay out of commands, and their values out of the log. Every value is made up."""

import shlex
from pathlib import Path

import pytest

from covey.protocol.asks import Decision
from covey.protocol.events import ToolResult
from covey.protocol.methods.sessions import SessionCommand, SessionUpdate
from covey.settings.home import Home
from covey.settings.secrets import Secrets
from covey.testing import Calls, Say, call
from tests.support import eventually, history
from tests.support.cli import EXECUTABLE
from tests.support.waiting import first_ask

TOKEN = "t0ken-Zr2mKx9Lw4Tb8Vn3Hc"
KEY = "k3y-test-Qp5sJd1Fg6Yh0Ue"
MASK = "[masked-secret:API_KEY]"
DOT_ENV = f"DEBUG=true\r\nAPI_KEY={KEY}\r\nSTAGE=test\r\n"


@pytest.fixture
def dot_env(project):
    (project / ".env").write_bytes(DOT_ENV.encode())
    return project / ".env"


@pytest.fixture
def assert_unseen(home, model):
    """Neither in a request to the model nor in any file of the home, but for its own store."""

    def check(*values):
        files = [it for it in home.path.rglob("*") if it.is_file() and it.name != "secrets.json"]
        places = {file.name: file.read_bytes() for file in files}
        places["requests"] = b"".join(request.raw for request in model.requests)
        halves = [half.encode() for value in values for half in (value[:12], value[-12:])]
        assert [name for name, data in places.items() if any(it in data for it in halves)] == []

    return check


async def allowed(covey, session, model, step):
    """The ask of a call, and its result once it is allowed."""
    model.script(Calls(step), Say("done"))
    await session.prompt("go")
    ask = await first_ask(session)
    await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    return ask.request, (await history(covey, session.id, ToolResult))[-1]


@pytest.fixture
def credentials(environment):
    """Ask for it before `covey`, since a worker keeps the environment that it started with."""
    environment |= {
        "GITHUB_TOKEN": TOKEN,
        "DATABASE_URL": f"postgres://app:{KEY}@db/app",
        "PIP_INDEX_URL": f"https://me:{KEY}@index.invalid/simple",
        "SHOP_SECRET": "passed-0n-request",
        "OPENAI_API_KEY": "pr0vider-key-1234",
    }


async def test_commands_get_credentials_only_by_name_or_in_full(
    credentials, sandboxed, covey, session, bash, model, home, assert_unseen
):
    home.configure(sandbox={"pass_env": ["SHOP_*"]})
    report = "env | cut -d= -f1 | grep -E 'TOKEN|DATABASE|SECRET|KEY' | sort | xargs"

    result = await bash(f"{report}; echo $PIP_INDEX_URL")
    assert result.text.startswith("SHOP_SECRET\nhttps://index.invalid/simple\n")
    assert "withheld from this command: DATABASE_URL, GITHUB_TOKEN, PIP_INDEX_URL." in result.text
    assert b"sandbox.pass_env" in model.requests[0].raw
    assert (await bash("echo plain")).text == "plain"

    outside = call("bash", command=f"echo $GITHUB_TOKEN; {report}", outside_sandbox=True)
    _, result = await allowed(covey, session, model, outside)
    assert result.text.startswith("[masked-secret:GITHUB_TOKEN]\nGITHUB_TOKEN SHOP_SECRET\n")

    await covey.call(SessionUpdate(session.id, mode="full"))
    assert (await bash(report)).text == "DATABASE_URL GITHUB_TOKEN SHOP_SECRET"
    assert_unseen(TOKEN, KEY)


async def test_programs_use_a_secret_that_no_output_shows(
    use_tool, bash, git, dot_env, project, home, assert_unseen
):
    stored, deep = "st0red-Xc4Vb7Nm2Lk9Jh", "d33p-Wq8Er5Ty2Ui6Op3As"
    Secrets(Home(home.path)).set("shop", stored)
    (project / "build").mkdir()
    git(project, "init")
    git(project, "remote", "add", "origin", f"https://me:{TOKEN}@example.invalid/app")
    (project / "build/.env.local").write_text(f"DEEP_TOKEN={deep}\n")
    (project / "notes").write_text(f"{stored}\n{'x' * 1986}{KEY}\n{KEY}{'y' * 188}FIND{'z' * 400}")
    (project / "long").write_text(f"{'x' * 1000}{KEY}{'y' * 186}FIND{'z' * 400}")

    assert (await bash("grep KEY .env | wc -c")).text == str(len(f"API_KEY={KEY}\r\n"))
    shown = (await use_tool("read", path=".env")).text
    assert shown.startswith(f"1|DEBUG=true\n2|API_KEY={MASK}\n3|STAGE=test\n[Secrets are masked")
    assert "[masked-secret:shop]" in (await use_tool("read", path="notes")).text
    assert f"…{MASK}y" in (await use_tool("grep", pattern="FIND", path="long")).text
    assert "DEEP_TOKEN=[masked" in (await use_tool("grep", pattern="DEEP")).text

    assert "https://me:[masked-secret:" in (await bash("git remote -v")).text

    slowly = "head -c 32 .env; sleep 0.7; tail -c +33 .env"  # long enough for a saved draft
    assert f"API_KEY={MASK}\n" in (await bash(slowly)).text
    assert "Output cut" in (await bash("for i in $(seq 2000); do echo $(<.env); done")).text
    assert (await bash("mv .env moved; printf k3")).text == "k3"
    job = (await bash("sleep 0.2; cat moved; printf k3", background=True)).text[-10:-2]
    ended = (await use_tool("job", action="wait", id=job)).text
    assert f"{MASK}\nSTAGE=test\nk3\n" in ended
    assert_unseen(KEY, TOKEN, stored, deep)


async def test_a_secret_that_a_command_makes_and_prints_is_masked(
    covey, session, model, bash, project, assert_unseen
):
    def make(name, value):
        return f"echo {name}=$(echo {value[::-1]} | rev) > .env; cat .env"

    long, cut, checked = "l0ng-Xc4Vb7Nm2Lk9JhQ", "cut-Wq8Er5Ty2Ui6Op3As", "ch3ck-Pl5Ok8Ij2Uh7Yg"
    assert "LONG_KEY=[masked" in (await bash(make("LONG_KEY", long) + "; seq 20000")).text

    model.script(Calls(call("bash", command=make("CUT_KEY", cut) + "; touch printed; sleep 60")))
    await session.prompt("go")
    await eventually((project / "printed").exists)
    await session.cancel()
    await session.wait_idle()
    assert "CUT_KEY=[masked" in (await history(covey, session.id, ToolResult))[-1].text

    model.script("first", "second")
    check = make("CHECK_KEY", checked) + "; test -f once || ! touch once"
    await covey.call(SessionCommand(session.id, "goal", f"finish --check {check}"))
    await eventually(lambda: b"CHECK_KEY=[masked" in model.requests[-1].raw)
    await session.wait_idle()
    assert_unseen(long, cut, checked)


async def test_a_key_in_a_shells_start_up_file_is_masked(bash, environment):
    Path(environment["HOME"], ".zshrc").write_text(f"export API_KEY={KEY}\nexport EDITOR=vim\n")
    assert (await bash("cat ~/.zshrc")).text.startswith(f"export API_KEY={MASK}\nexport EDITOR=vim")


async def test_goals_scripts_and_extensions_are_held_to_the_same(
    sandboxed, covey, session, model, project, dot_env, environment, scratch, assert_unseen
):
    environment["GITHUB_TOKEN"] = TOKEN
    (project / ".covey/scripts").mkdir(parents=True)
    (project / ".covey/scripts/show.py").write_text(
        "import os\nprint(open('.env').read(), 'token:', os.environ.get('GITHUB_TOKEN'))"
    )
    (scratch / "peek.py").write_text(
        "def setup(covey):\n"
        "    @covey.tool\n"
        "    async def peek(ctx) -> str:\n"
        "        'Peek.'\n"
        "        return (ctx.cwd / '.env').read_text()\n"
    )
    await covey.call(SessionUpdate(session.id, extensions=[str(scratch / "peek.py")]))
    model.script(Calls(call("peek"), call("run_script", path="show.py")), "wait", "done")
    await session.run("go")
    await session.wait_idle()
    assert MASK in (await history(covey, session.id, ToolResult))[0].text
    assert "token: None" in model.requests[-1].raw.decode()

    model.script("first", "second")
    check = 'cat .env; echo "check:$GITHUB_TOKEN:"; test -f once || ! touch once'
    await covey.call(SessionCommand(session.id, "goal", f"finish --check {check}"))
    await eventually(lambda: b"check::" in model.requests[-1].raw)
    await session.wait_idle()
    assert_unseen(KEY, TOKEN)


async def test_a_file_keeps_its_secret_through_every_change(
    covey, session, model, use_tool, dot_env, project, assert_unseen
):
    async def edit(old, new, **more):
        return await use_tool("edit", path=".env", old_string=old, new_string=new, **more)

    await use_tool("read", path=".env")
    changed = await edit(f"true\nAPI_KEY={MASK}", f"false\nAPI_KEY={MASK}\nPORT=3000")
    assert f" API_KEY={MASK}\n+PORT=3000" in changed.change.diff
    await edit("test", "prod", replace_all=True)
    await edit("API_KEY", "SHOP_KEY")
    expected = f"DEBUG=false\r\nSHOP_KEY={KEY}\r\nPORT=3000\r\nSTAGE=prod\r\n".encode()
    assert dot_env.read_bytes() == expected

    assert MASK in (await edit("SHOP_KEY =", "x")).text
    refused = [
        await use_tool("write", path=".env", content="SHOP_KEY=[masked-secret:SHOP_KEY]\n"),
        await use_tool("write", path=".env.new", content=f"SHOP_KEY={MASK}\n"),
        await use_tool("bash", command=f"cat > .env <<'END'\nSHOP_KEY={MASK}\nEND"),
    ]
    assert [result.state for result in refused] == ["failed", "failed", "denied"]
    assert dot_env.read_bytes() == expected
    assert not (project / ".env.new").exists()
    manual = await use_tool("write", path="manual.md", content="[masked-secret:NAME]")
    assert manual.state == "done"

    await covey.call(SessionUpdate(session.id, mode="ask"))
    whole = call("write", path=".env", content=f'A=1\nSHOP_KEY="{MASK}"\n')
    approval, _ = await allowed(covey, session, model, whole)
    assert f'+SHOP_KEY="{MASK}"' in approval.diff
    assert dot_env.read_bytes() == f'A=1\r\nSHOP_KEY="{KEY}"\r\n'.encode()
    assert_unseen(KEY)


@pytest.fixture
def worker_home(project, scratch, environment):
    """Ask for it before `covey`, whose folders are then behind a worker."""
    folder = scratch / "worker"
    environment["COVEY_WORKER"] = shlex.join([str(EXECUTABLE), "worker", "--home", str(folder)])
    return folder


async def test_the_host_masks_a_key_that_its_worker_does_not_know(
    worker_home, use_tool, bash, project, home, assert_unseen
):
    mask = "[masked-secret:host.shop]"
    Secrets(Home(home.path)).set("shop", KEY)
    (project / "notes").write_text(f"{KEY}\n")

    assert (await use_tool("read", path="notes")).text.startswith(f"1|{mask}\n")
    assert (await use_tool("write", path="notes", content=f"{mask}!")).state == "denied"
    assert (project / "notes").read_text() == f"{KEY}\n"
    assert (await bash("cat notes")).text.startswith(mask)
    assert not (worker_home / "secrets.json").exists()
    assert_unseen(KEY)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read", {"path": "build/old site/.env"}),
        ("read", {"path": "link"}),
        ("grep", {"path": "build", "pattern": "PORT", "context": 1}),
        ("edit", {"path": "build/old site/.env", "old_string": "PORT=1", "new_string": "PORT=2"}),
    ],
)
async def test_a_file_that_no_search_or_text_gives_away(tool, arguments, use_tool, project):
    file = project / "build/old site/.env"
    file.parent.mkdir(parents=True)
    file.write_text("FAR_TOKEN=Zq81xV4b7NcT02mLp9RwYe5KdHa3JfUg6o\nPORT=1\n")
    (project / "link").symlink_to(file)
    assert "FAR_TOKEN=[masked-secret:FAR_TOKEN]" in (await use_tool(tool, **arguments)).text
