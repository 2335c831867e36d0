import json
import re
import subprocess
import sys

from scripts.generate import ROOT, generated_files


def test_generated_files_are_current():
    stale = [
        str(path.relative_to(ROOT))
        for path, text in generated_files().items()
        if path.read_text(encoding="utf-8") != text
    ]
    assert not stale, "Run `make generate`."


def test_every_pointer_in_the_schema_has_a_definition():
    text = (ROOT / "docs/reference/api.schema.json").read_text(encoding="utf-8")
    assert set(re.findall(r'"#/\$defs/(\w+)"', text)) == set(json.loads(text)["$defs"])


def test_every_link_in_the_reference_has_a_heading():
    text = (ROOT / "docs/reference/api-reference.md").read_text(encoding="utf-8")
    headings = {heading.lower() for heading in re.findall(r"^#+ (\w+)$", text, re.MULTILINE)}
    links = set(re.findall(r"\]\(#(\w+)\)", text))
    assert "summary" in links
    assert links <= headings


def test_importing_the_protocol_registers_every_event():
    """A client decodes only those, and the reference lists only those."""
    code = """
import importlib, pkgutil, covey.protocol as protocol
known = set(protocol.events.PAYLOAD_TYPES)
for module in pkgutil.walk_packages(protocol.__path__, "covey.protocol."):
    importlib.import_module(module.name)
print(sorted(protocol.events.PAYLOAD_TYPES.keys() - known))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
