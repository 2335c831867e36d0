"""A corrupt or missing database."""

import sqlite3
from contextlib import closing

from covey import Client
from covey.protocol.methods.sessions import SessionDelete, SessionList, SessionSearch
from covey.protocol.methods.tree import SessionBranch
from covey.testing import Calls, call

PAGE_BYTES = 4096


def zero_pages(database, *, of_table, holding):
    with closing(sqlite3.connect(database)) as db:
        (root,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [of_table])
    data = bytearray(database.read_bytes())
    for start in range(0, len(data), PAGE_BYTES):
        if start == (root[0] - 1) * PAGE_BYTES or holding in data[start : start + PAGE_BYTES]:
            data[start : start + PAGE_BYTES] = bytes(PAGE_BYTES)
    database.write_bytes(data)


async def test_the_doctor_finds_damage_and_recover_saves_the_rest(
    cli, inline, home, model, project
):
    model.script(*(f"Reply {n}. " + "word " * 300 for n in range(12)), "Still here.")
    async with Client.embedded() as covey:
        hurt, whole = [await covey.create(cwd=str(project)) for _ in range(2)]
        for session in [hurt] * 10 + [whole] * 2:
            await session.run("Go on")
    assert "is not corrupt" in (await inline("recover")).stderr
    zero_pages(home.path / "covey.db", of_table="sessions", holding=b'"text":"Reply 5. ')

    doctor, run = cli("doctor"), cli("run", "hello")
    assert (doctor.returncode, "`covey recover`" in doctor.stdout) == (2, True)
    assert ("is corrupt" in run.stderr, "free space" in run.stderr) == (True, False)

    recovered = cli("recover")
    assert recovered.stdout.endswith("Sessions recovered: 2.\n")
    assert (hurt.id in recovered.stderr, whole.id in recovered.stderr) == (True, False)
    assert (await inline("doctor")).returncode == 0
    async with Client.embedded() as covey:
        assert len((await covey.call(SessionList())).sessions) == 2
        assert (await covey.call(SessionSearch("Reply 11"))).hits
        assert (await covey.session(hurt.id).run("Hello?")).text == "Still here."
    assert b"Reply 2. " in model.requests[-1].raw


async def test_a_missing_database_costs_no_checkpoint(home, model, project, tmp_path):
    (project / "a.txt").write_text("precious")
    model.script(*[Calls(call("bash", command="echo new >> a.txt")), "Done."] * 2)
    async with Client.embedded() as covey:
        kept = await covey.create(cwd=str(project))
        await kept.run("Change it")
    database = (home.path / "covey.db").rename(tmp_path / "aside.db")
    changed = (project / "a.txt").read_text()

    async with Client.embedded() as covey:
        passing = await covey.create(cwd=str(project))
        await passing.run("Change it again")
        await covey.call(SessionDelete(passing.id))
    (project / "a.txt").write_text(changed)

    database.replace(home.path / "covey.db")
    async with Client.embedded() as covey:
        await covey.call(SessionBranch(kept.id, entry=1, restore_files=True))
    assert (project / "a.txt").read_text() == "precious"
