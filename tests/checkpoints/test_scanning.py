"""The short cuts of a warm scan miss nothing, and a survey tells what a scan would leave out."""

import pytest

from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints import scan
from covey.machine.local.checkpoints.coverage import not_held
from covey.machine.local.checkpoints.scan import FolderCache, Scanner
from covey.settings.config import CheckpointsConfig
from covey.settings.home import Home
from tests.checkpoints.test_ignored import PROJECT


@pytest.fixture
def project(tmp_path):
    """The machine's code runs in the test's own process here, so no seam is watched."""
    return tmp_path.resolve()


@pytest.fixture
def scanner(project, scratch, monkeypatch):
    monkeypatch.setattr(scan, "is_stable", lambda stamp: True)
    return Scanner(scan.Scope(project, (), 100, 1000), FolderCache(scratch / "cache"))


async def test_an_ignore_file_counts_when_it_comes_changes_and_goes(scanner, shell):
    shell("mkdir app; touch app/a app/b; touch -d 2020-01-01T00:00:00 app")
    for script, expected in [
        ("true", {b"a", b"b"}),
        ("echo a > app/.gitignore", {b".gitignore", b"b"}),
        ("echo b >> app/.gitignore", {b".gitignore"}),
        ("rm app/.gitignore", {b"a", b"b"}),
    ]:
        shell(script)
        snapshot = await scanner.snapshot()
        assert set(snapshot.listings[b"app"].images) == expected


async def test_a_small_folder_is_read_again_once_its_cache_is_gone(scanner, shell):
    shell("echo one > file")
    blob = (await scanner.snapshot()).image(b"file").blob
    scanner.cache.discard()
    await scanner.snapshot()
    assert scanner.cache.shadow.content(blob) == b"one\n"


async def test_what_would_not_be_held_is_known_beforehand(home, shell, project, scratch):
    shell(f"{PROJECT}\nseq 100 > small/big")
    boundaries = Boundaries(project, Home(home.path), "session")

    async def lacking(*paths, max_files=6):
        config = CheckpointsConfig(max_files=max_files, max_file_bytes=100)
        return set(await not_held([project / path for path in paths], boundaries, config))

    assert await lacking(".") == {project / "small/big", project / "data/raw"}
    assert await lacking(".env", "dist", "data/dev.db", "missing") == set()
    assert await lacking("data/raw/1", home.path) == {project / "data/raw/1", home.path}
    assert await lacking(".env", max_files=0) == {project / ".env"}
