"""Parts of a valid schema that some provider fails to compile."""

import pytest

from covey.features.mcp.sdk.schemas import adapt


def argument(schema):
    return adapt({"type": "object", "properties": {"x": schema}})["properties"]["x"]


@pytest.mark.parametrize(
    "pattern", [r"^(?!\.)\w+$", r"(?<=a)b", r"(a)\1", r"^\p{L}+$", r"^[^\0]*$", "[a", "a++", "[[a]"]
)
def test_a_pattern_that_engines_differ_on_moves_to_the_description(pattern):
    inner = {"type": "string", "description": "An address.", "pattern": pattern}
    assert argument({"anyOf": [{"type": "array", "items": inner}]})["anyOf"][0]["items"] == {
        "type": "string",
        "description": f"An address. Must match the regular expression {pattern}",
    }
    keyed = {"patternProperties": {pattern: {}}, "additionalProperties": False}
    assert argument(keyed) == {}


def test_plain_patterns_and_arguments_named_pattern_stay():
    schema = {"properties": {"pattern": {"pattern": r"^(?:[a-z]\d){2}$", "default": "(?!x)"}}}
    assert argument(schema) == schema


def test_only_references_that_lead_nowhere_are_dropped():
    assert argument({"$ref": "https://example.com/a.json", "title": "A"}) == {"title": "A"}
    circular = {"anyOf": [{"type": "string"}, {"$ref": "#/properties/x/anyOf/0"}]}
    assert argument(circular) == circular
