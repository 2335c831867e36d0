"""What the prompt says of git and of the sandbox."""

from tests.worktrees.repositories import commit, git, write


async def test_the_prompt_gives_git_and_the_sandbox_and_a_note_follows_a_change(
    covey, model, project, home
):
    git(project, "init", "-b", "trunk")
    commit(project, {"a.txt": "a"})
    write(project, {"a.txt": "changed", **{f"new{number:02}": "" for number in range(30)}})
    home.configure(sandbox={"hosts": ["example.test"]})
    model.script("One.", "Two.", "Three.")
    session = await covey.create(cwd=project, mode="auto")

    await session.run("first")
    write(project, {"later": ""})
    await session.run("second")
    git(project, "switch", "-c", "topic")
    await session.run("third")

    first, second, third = model.requests
    facts = ("on the branch trunk", "M a.txt, ?? new00", "and 21 more", "example.test")
    assert [fact for fact in facts if fact not in first.system] == []
    assert len(first.raw) < 12_000
    assert second.user_texts == ["first", "second"]
    assert "on the branch topic" in third.user_texts[-1]
    assert (third.system, third.messages[:3]) == (first.system, second.messages)
