import pytest

from tests.editor.editor import Editor


@pytest.fixture
async def start_editor(home, project, scratch):
    """`await start_editor(**capabilities)`. Every update must be valid, and stderr empty."""
    editors = []

    async def start(**capabilities):
        editors.append(Editor(project, scratch / f"acp-{len(editors)}.err"))
        await editors[-1].start(**capabilities)
        return editors[-1]

    yield start
    for editor in editors:
        await editor.quit()
    for editor in editors:
        editor.check_updates()
        assert editor.stderr == ""


@pytest.fixture
async def editor(start_editor):
    return await start_editor()
