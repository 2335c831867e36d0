"""`covey run --worktree`, and `/worktree` from the terminal."""

import re

from covey.testing import Calls, call


def test_a_run_in_a_worktree_is_reviewed_and_merged_by_later_runs(cli, repository, cast):
    cast.role("worker", Calls(call("write", path="new.txt", content="fresh\n")))
    session_id = re.search(r"--session (\w+)", cli("run", "--worktree", "worker").stderr)[1]
    assert not (repository / "new.txt").exists()
    assert f"({repository.name})" in cli("sessions", "list", "-C", ".").stdout
    assert "+fresh" in cli("run", "--session", session_id, "/worktree", "diff").stdout
    assert cli("run", "--session", session_id, "/worktree", "merge").returncode == 0
    assert (repository / "new.txt").read_text() == "fresh\n"
