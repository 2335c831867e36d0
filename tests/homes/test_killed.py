"""A home that a release left in mid-work opens whole and goes on, and so do its exports."""

import fcntl
import json
import os
import shutil
import tarfile

import pytest

from covey.protocol.asks import Decision
from covey.protocol.methods.changes import ChangesList
from covey.protocol.methods.sessions import SessionList
from covey.protocol.methods.tree import SessionBranch
from covey.protocol.methods.worktrees import WorktreeMerge
from tests.homes.contents import REPOSITORY, SAMPLES, as_far_as
from tests.support import ScriptedHome
from tests.support.web import WebHost


@pytest.fixture(params=sorted(SAMPLES.glob("killed-*")), ids=lambda path: path.name)
def sample(request, tmp_path):
    """The unpacked sample, with its repository at the path that git and the logs remember."""
    if REPOSITORY.parent.is_symlink():
        pytest.skip("the sample was written where /tmp is no link")
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="tar")
    # Other runs of the suite need the same path, so they take turns.
    lock = os.open(REPOSITORY.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    shutil.rmtree(REPOSITORY, ignore_errors=True)
    shutil.copytree(tmp_path / "repository", REPOSITORY)
    yield tmp_path
    shutil.rmtree(REPOSITORY)
    os.close(lock)


async def by_title(covey):
    listed = (await covey.call(SessionList())).sessions
    return {each.title: covey.session(each.session_id) for each in listed}


def assert_logs_are_whole(sample, web):
    for session_id, expected in json.loads((sample / "logs.json").read_text()).items():
        found = web.call("session.log", sessionId=session_id)["events"][: len(expected)]
        assert as_far_as(expected, found) == expected


async def test_the_home_goes_on(sample, cli, model, cast):
    ScriptedHome(sample / "home", model.base_url, "anthropic")
    web = WebHost(cli, env={"COVEY_HOME": str(sample / "home")}).start()
    assert_logs_are_whole(sample, web)

    async with web.connect() as covey:
        sessions = await by_title(covey)
        (ask,) = (await sessions["asker"].summary()).asks
        assert await covey.respond(ask.ask_id, Decision("allow"))
        for session in sessions.values():
            await session.wait_idle()
        assert (REPOSITORY / "asked.txt").read_text() == "allowed\n"
        assert (REPOSITORY / "ran.txt").read_text() == "once\n"
        assert cast.heard("runner").count("a queued input") == 1
        assert "".join(cast.heard("lead")).count("builder is done") == 1

        builder, painter = sessions["builder"], sessions["painter"]
        changes = await covey.call(ChangesList(builder.id))
        assert [file.path for file in changes.files] == ["built.txt"]
        assert (await covey.call(WorktreeMerge(builder.id))).outcome == "merged"
        assert (REPOSITORY / "built.txt").read_text() == "built\n"

        assert (await painter.run("Go on.")).outcome == "completed"
        assert len(cast.requests["painter"][-1].images) == 2
        assert (REPOSITORY / "colour.txt").read_text() == "red\n"
        await covey.call(SessionBranch(painter.id, 1, restore_files=True))
        assert (REPOSITORY / "colour.txt").read_text() == "blue\n"
    assert web.stop() == 0


async def test_its_exports_go_on(sample, cli, cast):
    imported = cli("sessions", "import", sample / "exports")
    assert imported.returncode == 0, imported.stderr
    web = WebHost(cli).start()
    assert_logs_are_whole(sample, web)

    async with web.connect() as covey:
        for title, session in (await by_title(covey)).items():
            assert (await session.run("Go on.")).text == f"{title} is done"
    assert len(cast.requests["painter"][-1].images) == 2
    assert (REPOSITORY / "ran.txt").read_text() == "once\n"
    assert not (REPOSITORY / "asked.txt").exists()
    assert web.stop() == 0
