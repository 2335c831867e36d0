import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest

from covey import Client, CoveyError
from covey.protocol.events import SessionChanged, SessionCreated
from covey.settings.home import Home
from covey.store.schema import MIGRATIONS, migrate
from covey.store.store import Store


def database(home):
    return closing(sqlite3.connect(home.path / "covey.db", isolation_level=None))


def version(db):
    return db.execute("PRAGMA user_version").fetchone()[0]


async def test_a_newer_home_is_refused_and_left_as_it_is(home):
    with database(home) as db:
        db.execute("PRAGMA user_version = 999")
    before = (home.path / "covey.db").read_bytes()
    with pytest.raises(CoveyError, match="newer Covey"):
        async with Client.embedded():
            pass
    assert (home.path / "covey.db").read_bytes() == before


async def test_a_running_covey_stops_writing_once_a_newer_one_has_migrated(covey, home, project):
    with database(home) as db:
        db.execute("PRAGMA user_version = 999")
    with pytest.raises(CoveyError, match="newer Covey"):
        await covey.create(project)


async def test_a_file_that_is_no_database_is_named(home):
    (home.path / "covey.db").write_text("not a database, but long enough to have a header\n" * 9)
    with pytest.raises(CoveyError, match=r"covey\.db.*not a database"):
        async with Client.embedded():
            pass


async def test_migrations_keep_data_and_apply_all_or_nothing(home, project):
    async with Client.embedded() as covey:
        await covey.create(project)
    good = "ALTER TABLE sessions ADD COLUMN colour TEXT DEFAULT 'green';"
    with database(home) as db:
        with pytest.raises(sqlite3.OperationalError):
            migrate(db, [*MIGRATIONS, good, "DROP TABLE missing;"])
        assert version(db) == len(MIGRATIONS)
        for _ in range(2):
            migrate(db, [*MIGRATIONS, good])
        assert version(db) == len(MIGRATIONS) + 1
        assert db.execute("SELECT colour FROM sessions").fetchall() == [("green",)]


async def test_only_the_owner_can_read_the_database(covey, home):
    assert stat.S_IMODE((home.path / "covey.db").stat().st_mode) == 0o600


async def test_a_failed_write_spoils_none_that_share_its_commit(tmp_path):
    store = await Store.open(Home(tmp_path))
    await store.write(lambda tx: tx.create("s", SessionCreated("/", "covey", None, "low", "ask")))

    def rename(number):
        def work(tx):
            tx.append(tx.session("s"), SessionChanged(title=str(number)))
            if number % 2:
                raise LookupError

        return store.write(work)

    await asyncio.gather(*map(rename, range(40)), return_exceptions=True)
    events = await store.read(lambda tx: tx.log.after("s", 1))
    await store.close()
    assert [(event.seq, event.decode().title) for event in events] == [
        (index + 2, str(2 * index)) for index in range(20)
    ]
