"""The app translates the host's sentences by their words, so the two must not drift apart."""

import ast
import json
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_host_still_says_what_the_app_translates():
    said = "\0".join(
        node.value
        for file in (ROOT / "src/covey").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    translated = json.loads((ROOT / "web/src/i18n/hostTexts.zh.json").read_text())
    parts = {part.strip(" :") for english in translated for part in english.split("{}")}
    assert sorted(part for part in parts if part not in said) == []
