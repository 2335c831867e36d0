"""The short cuts of a warm scan miss nothing."""

import pytest

from covey.machine.local.checkpoints import scan
from covey.machine.local.checkpoints.scan import FolderCache, Scanner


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
