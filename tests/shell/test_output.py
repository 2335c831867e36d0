import re
from pathlib import Path

import pytest

from covey.machine.local.commands.output import SESSION_BYTES
from covey.protocol.frames import SessionDelta
from covey.testing import Calls, Say, call


def log_of(result):
    return Path(re.search(r"grep (\S+\.log) ", result.text)[1])


async def test_short_output_makes_no_file(bash, home):
    assert (await bash("seq 3")).text == "1\n2\n3"
    assert not list(home.path.glob("outputs/*/*"))


@pytest.mark.parametrize("count", [9_000, 30_000, 640_000])
async def test_long_output_keeps_both_ends_and_is_whole_in_a_file(bash, count):
    result = await bash(f"seq 100000 {100_000 + count}")
    assert len(result.text) < 31_000
    assert result.text.startswith("100000\n100001\n")
    assert f"\n{100_000 + count}\n[Output cut" in result.text
    assert result.text.count("left out") == 1
    if count < 600_000:
        assert log_of(result).read_text().split() == [str(100_000 + n) for n in range(count + 1)]


async def test_the_model_can_read_the_rest(sandboxed, bash, use_tool):
    log = log_of(await bash("seq 50000"))
    assert "25000" in (await use_tool("read", path=str(log), offset=25_000, limit=1)).text
    assert (await bash(f"sed -n 25000p {log}")).text == "25000"


async def test_a_flood_keeps_its_end_in_a_capped_file(bash):
    result = await bash("echo start; yes | head -c 50000000; echo END-$((6*7))")
    assert "END-42" in result.text
    assert "50,000,013 bytes" in result.text
    saved = log_of(result).read_bytes()
    assert len(saved) < 5_000_000
    assert saved.startswith(b"start\n")
    assert saved.endswith(b"y\nEND-42\n")
    assert b"bytes were not kept" in saved


async def test_a_sessions_oldest_output_makes_room(bash):
    logs = [log_of(await bash(f"yes {n}{'x' * 99} | head -c 5000000")) for n in range(7)]
    assert sum(log.stat().st_size for log in logs if log.exists()) <= SESSION_BYTES
    assert not logs[0].exists()
    assert logs[-2].exists()


async def test_a_long_line_is_cut_between_characters(bash):
    result = await bash("printf 'start'; printf '😀%.0s' $(seq 9000); echo end; echo next")
    line, following, _ = result.text.split("\n")
    assert re.fullmatch(r"start😀+\[\.\.\. long line cut \.\.\.\]😀+end", line)
    assert following == "next"
    assert log_of(result).read_text(encoding="utf-8").count("😀") == 9000


async def test_binary_output_stays_within_the_cap(bash):
    result = await bash("head -c 28000 /dev/urandom")
    assert len(result.text.encode()) < 31_000
    assert "\0" not in result.text


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (r"\033[1;31mred\033[0m\033(B", "red"),
        (r"\033]8;;http://a\033\\\\link\033]8;;\007", "link"),
        (r"10%%\r50%%\rdone\nnext", "done\nnext"),
        (r"one\r\ntwo\r\n", "one\ntwo"),
        (r"a\377b\355\240\275c", "a\ufffdb\ufffd\ufffd\ufffdc"),
        (r"a\342\200\250b\tc", "a\u2028b\tc"),
    ],
)
async def test_output_becomes_plain_text(bash, printed, shown):
    assert (await bash(f'printf "{printed}"')).text == shown


async def test_output_that_cannot_be_saved_is_still_shown(bash, home):
    (home.path / "outputs").write_text("in the way")
    result = await bash("seq 100000")
    assert result.state == "done"
    assert "100000\n[Output cut" in result.text
    assert "could not be saved" in result.text


async def test_output_is_shown_live_even_when_split_mid_character(covey, session, model, project):
    def after(name):
        return f"until [ -e {name} ]; do sleep 0.01; done"

    first, second, third = r"one \344\270", r"\211 two \033[3", "1mthree"
    command = f"printf '{first}'; {after('1')}; printf '{second}'; {after('2')}; printf {third}"
    model.script(Calls(call("bash", command=f"{command}; {after('3')}")), Say("done"))
    shown = []
    async with covey.events([session.id]) as frames:
        await session.prompt("go")
        async for frame in frames:
            delta = frame.decode()
            if isinstance(delta, SessionDelta) and delta.kind == "output":
                shown.append(delta.text)
                (project / str(len(shown))).touch()
                if len(shown) == 3:
                    break
    await session.wait_idle()
    assert shown == ["one ", "三 two ", "three"]
