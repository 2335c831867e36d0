"""An agent that changes files by itself, and tells Covey of its calls as it goes."""

from covey.protocol.events import ToolResult, ToolStart
from tests.agents.strings import Puppet, begins, command, edit, ends
from tests.support import eventually, history


async def test_only_what_changed_during_its_calls_is_put_back(
    home, covey, chat_in, project, scratch, shell
):
    shell("echo local > .gitignore; echo old > local")
    puppet = Puppet(scratch / "puppet")
    home.configure(agents={"puppet": {"command": puppet.command}})
    puppet.play(
        *(("ask", edit(project / "local", "e")), begins(command("make"))),
        *(("wait_for_file", "made"), ends("e"), ends()),
        *(("wait_for_file", "thought"), "Done."),
    )
    session = await covey.create(cwd=str(project), agent="puppet")
    chat = await chat_in(covey, session.id)

    async def has(count, kind):
        return len(await history(covey, session.id, kind)) >= count

    await session.prompt("go")
    await eventually(lambda: puppet.heard("permission"))
    await eventually(lambda: has(1, ToolStart))
    shell(f"touch made; echo new > local; touch {puppet.folder}/made")
    await eventually(lambda: has(2, ToolResult))
    # File times are coarser than the log's.
    shell(f"sleep 0.05; touch person {puppet.folder}/thought")
    await session.wait_idle()

    restored = await chat.go()
    assert [file.path for file in restored.files] == ["local", "made"]
    assert [(each.path, each.cause) for each in restored.conflicts] == [("person", "shared")]
    assert (project / "local").read_text() == "old\n"


async def test_what_the_person_saved_before_its_edit_of_the_same_file_stays(
    home, covey, chat_in, project, scratch, shell
):
    shell("seq 3 > a")
    puppet = Puppet(scratch / "puppet")
    home.configure(agents={"puppet": {"command": puppet.command}})
    puppet.play(
        *(begins(command("ls")), ends(), ("wait_for_file", "thought")),
        *(("ask", edit(project / "a", "e")), ("wait_for_file", "edited"), ends("e"), "Done."),
    )
    session = await covey.create(cwd=str(project), agent="puppet")
    await session.prompt("go")
    await eventually(lambda: history(covey, session.id, ToolResult))
    shell(f"sed -i s/1/person/ a; touch {puppet.folder}/thought")
    await eventually(lambda: puppet.heard("permission"))
    shell(f"sed -i s/3/agent/ a; touch {puppet.folder}/edited")
    await session.wait_idle()

    await (await chat_in(covey, session.id)).go()
    assert (project / "a").read_text() == "person\n2\n3\n"
