"""The examples of extensions, through the authors' kit."""

from pathlib import Path

from covey.testing.extensions import trial
from tests.docs.manual import runs
from tests.docs.running import run_fragment


def saved(source, name="sizes.py"):
    Path(name).write_text(source)
    return Path(name)


@runs("extensions.md", sizes="async def measure", test="import trial")
async def test_the_authors_test_passes(sizes, test):
    saved(sizes)
    await (await run_fragment(test))["test_a_report_stays_on_its_branch"]()


@runs("extensions.md", house_rules="def house_rules")
async def test_the_hook_blocks_and_rewrites(house_rules):
    async with trial(saved(house_rules)) as session:
        assert "are generated" in await session.tool("write", path="uv.lock", content="")
        assert "ci=1" in await session.tool("bash", command="echo ci=$CI")


@runs("extensions.md", older="async def measure", newer="migrate=")
async def test_the_migration_reads_the_older_version(older, newer):
    async with trial(saved(older)) as session:
        (session.cwd / "a").write_text("x" * 1500)
        await session.tool("measure", path="a")
        saved(newer)
        await session.command("reload")
        assert await session.command("last") == "Report(path='a', kilobytes=1.5)"


@runs("extensions.md", release="ctx.once")
async def test_a_release_is_published_once(release):
    async with trial(saved(release)) as session:
        saved('#!/bin/sh\necho "$1" >> published\n', session.cwd / "publish").chmod(0o755)
        for _ in range(2):
            assert await session.command("release", "1.0") == "It ended with 0."
        assert (session.cwd / "published").read_text() == "1.0\n"
