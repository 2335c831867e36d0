"""How a patch and a described command are shown."""

from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.support.browser import open_session, serious_findings
from tests.support.web import create
from tests.web.helpers import button_with, write

PATCH = """\
*** Begin Patch
*** Update File: app.py
*** Move to: main.py
-print("Hi")
+print("Hello")
*** Add File: NOTES.md
+Start with main.py.
*** Delete File: old.py
*** End Patch"""


def test_a_patch_shows_each_file_and_a_command_its_description(page, web, model, project):
    (project / "app.py").write_text('print("Hi")\n')
    (project / "old.py").write_text("pass\n")
    listing = call("Bash", command="ls", description="List the files")
    model.script(Calls(call("apply_patch", input=PATCH)), "Patched.", Calls(listing), "Listed.")
    open_session(page, web, create(web, project, prompt="Go on"))
    thread = page.get_by_role("region", name="Conversation")
    expect(thread).to_contain_text("Patched.")
    write(page, "List them")
    expect(thread).to_contain_text("Listed.")
    expect(thread).to_contain_text("List the files ls")

    button_with(thread, r"Patch.*app\.py, NOTES\.md, old\.py").click()
    for text in ("app.py → main.py", 'print("Hello")', "Start with main.py.", "Deleted"):
        expect(thread).to_contain_text(text)
    assert not serious_findings(page)
