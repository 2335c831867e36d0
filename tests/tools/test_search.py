import asyncio
import os
import subprocess

import psutil
import pytest

from covey.machine.local.files.globs import Glob, split_glob
from covey.machine.local.files.search import find_paths, match_paths
from covey.testing import call
from tests.support import eventually


def create(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


async def test_grep_gives_path_line_and_text(use_tools, project):
    create(project, {"b:1.py": "x\nid = 12\r\n", "src/中.py": "ID = 3", "c.md": "id = 4\n"})
    by_glob, in_file, absent = await use_tools(
        call("grep", pattern=r"(?i)id = \d+$", glob="*.py"),
        call("grep", pattern="id", path="c.md"),
        call("grep", pattern="absent"),
    )
    assert by_glob.text == "b:1.py:2:id = 12\nsrc/中.py:1:ID = 3"
    assert (in_file.text, absent.text) == ("c.md:1:id = 4", "No matches.")


async def test_a_pattern_is_only_data(use_tool, project):
    create(project, {"-v": "use --help; `x`\n"})
    assert (await use_tool("grep", pattern="--help; `x`")).text == "-v:1:use --help; `x`"
    broken = await use_tool("grep", pattern="f(")
    assert broken.state == "failed"
    assert "unclosed group" in broken.text


async def test_ignored_and_binary_files_are_skipped(use_tools, project):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    create(project, {".gitignore": "/out\n", "out/a": "needle", ".ci/a": "needle"})
    create(project, {".git/a": "needle", "blob": b"\0needle"})
    os.mkfifo(project / "pipe")
    lines, paths, lines_in_ignored, paths_in_ignored = await use_tools(
        call("grep", pattern="needle"),
        call("glob", pattern="*"),
        call("grep", pattern="needle", path="out"),
        call("glob", pattern="out/*"),
    )
    assert (lines.text, paths.text) == (".ci/a:1:needle", ".ci/a\n.gitignore\nblob")
    assert (lines_in_ignored.text, paths_in_ignored.text) == ("out/a:1:needle", "out/a")


async def test_a_glob_only_narrows_a_search(use_tools, project):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    create(project, {".gitignore": "out\n*.min.js\n", "out/a.js": "needle", "a.min.js": "needle"})
    create(project, {"app/[id]/a.js": "needle", "a.md": "needle"})
    globs = ("**/*", "*.{js,ts}", "app/[id]/*.js", "!*.md")
    wide, *narrow = await use_tools(*(call("grep", pattern="needle", glob=glob) for glob in globs))
    assert wide.text == "a.md:1:needle\napp/[id]/a.js:1:needle"
    assert [result.text for result in narrow] == ["app/[id]/a.js:1:needle"] * 3


async def test_an_argument_that_a_tool_lacks_is_not_ignored(use_tool):
    result = await use_tool("grep", pattern="a", colour=None, invert=True)
    assert result.state == "failed"
    assert result.text.startswith("Not run: grep has no argument 'invert'. It takes: pattern, ")


async def test_a_file_that_turns_binary_spoils_no_other_result(use_tool, project):
    late = b"needle\n" + b"filler\n" * 50_000 + b"\0needle\n"
    create(project, {"a": late, "b": late, "c": "needle\n"})
    result = await use_tool("grep", pattern="needle")
    assert result.text == "a:1:needle\nb:1:needle\nc:1:needle"


async def test_a_match_in_a_huge_line_is_shown_in_a_window(use_tool, project):
    create(project, {"bundle.js": "needle\n" + "😀" * 500_000 + "needle" + "b" * 999 + "\nneedle"})
    first, middle, last, note = (await use_tool("grep", pattern="needle")).text.split("\n")
    assert (first, last) == ("bundle.js:1:needle", "bundle.js:3:needle")
    assert middle == "bundle.js:2:…" + "😀" * 50 + "needle" + "b" * 194 + "…"
    assert "read it with limit=1" in note


async def test_many_results_are_capped(use_tool, project):
    create(project, {f"{number:03}.txt": "needle\n" * 2 for number in range(201)})
    matches = (await use_tool("grep", pattern="needle")).text.split("\n")
    paths = (await use_tool("glob", pattern="*.txt")).text.split("\n")
    assert (len(matches), len(paths), paths[0]) == (101, 201, "000.txt")
    assert "Narrow" in matches[-1]
    assert "Narrow" in paths[-1]


async def test_glob_starts_from_a_folder_or_an_absolute_pattern(use_tools, project):
    create(project, {"src/a.ts": "", "src/ui/b.tsx": "", "c.ts": ""})
    absolute, from_folder, missing = await use_tools(
        call("glob", pattern=f"{project}/src/**/*.{{ts,tsx}}"),
        call("glob", pattern="*.ts*", path="src"),
        call("glob", pattern="lib/*"),
    )
    assert absolute.text == from_folder.text == "src/a.ts\nsrc/ui/b.tsx"
    assert "no folder lib" in missing.text


async def test_searching_needs_nothing_on_the_path(use_tool, project, environment, scratch):
    create(project, {"a": "needle"})
    environment["PATH"] = str(scratch)
    assert (await use_tool("grep", pattern="needle")).text == "a:1:needle"


async def test_a_cancel_kills_the_search(project, monkeypatch):
    stuck = ["sh", "-c", "echo $$ > ../pid; exec sleep 100"]
    monkeypatch.setattr("covey.machine.local.files.search.ripgrep", lambda *_: stuck)
    pid_file = project.parent / "pid"
    search = asyncio.create_task(match_paths(project, Glob("a"), bool, 5))
    pid = int(await eventually(lambda: pid_file.exists() and pid_file.read_text()))
    search.cancel()
    await asyncio.wait([search])
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.py", ["a.py", "src/b.py", "src/[id]/c.py"]),
        ("./*.py", ["a.py"]),
        ("*/*.py", ["src/b.py"]),
        ("src/**/*.py", ["src/b.py", "src/[id]/c.py"]),
        ("src/", ["src/b.py", "src/[id]/c.py", "src/d.md"]),
        ("src/[id]/*", ["src/[id]/c.py"]),
        ("{[ab].py,src/?.{md,txt}}", ["a.py", "src/b.py", "src/d.md"]),
    ],
)
def test_glob_syntax(pattern, expected):
    start, glob = split_glob(pattern)
    start = start.removeprefix("./")
    paths = [path for path in ("a.py", "src/b.py", "src/[id]/c.py", "src/d.md") if start in path]
    assert [path for path in paths if glob.matches(path.removeprefix(start))] == expected


async def test_completion_ranks_names_before_paths_and_scattered_letters(project):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    ranked = ["a/b/Loop.py", "loopback.py", "test_loop.py", "a/loop/x.py", "long_op.py"]
    create(project, dict.fromkeys([*ranked, "other.py", "out/loop.py"], "") | {".gitignore": "out"})
    assert await find_paths(project, "loop", 10) == ranked
    assert await find_paths(project, "", 2) == ["other.py", "long_op.py"]


async def test_grep_gives_context_counts_and_files(use_tools, project):
    create(project, {"a": "1\nhit\n3\n4\n5-5:\nhit\n", "b.py": "hit\nend\n"})
    results = await use_tools(
        call("grep", pattern="hit", context=1),
        call("grep", pattern="hit", output="count"),
        call("grep", pattern="hit", output="files"),
        call("grep", pattern="hit.end", multiline=True, type="py"),
        call("grep", pattern="hit", head_limit=2, offset=1),
    )
    assert [result.text.split("\n") for result in results] == [
        [
            "a-1-1",
            "a:2:hit",
            "a-3-3",
            "--",
            "a-5-5-5:",
            "a:6:hit",
            "--",
            "b.py:1:hit",
            "b.py-2-end",
        ],
        ["a:2", "b.py:1", "[3 lines in 2 files.]"],
        ["a", "b.py"],
        ["b.py:1:hit", "b.py:2:end"],
        ["a:6:hit", "b.py:1:hit"],
    ]
