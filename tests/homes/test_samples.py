"""A home of each released format opens whole, and its sessions go on."""

import json
import tarfile

import pytest

from covey import Client
from covey.protocol.methods.sessions import SessionCommand, SessionList
from covey.protocol.methods.settings import RuleList
from covey.protocol.methods.usage import UsageGet
from tests.homes.contents import PROJECT, SAMPLES, as_far_as, contents
from tests.support import ScriptedHome


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("schema-*")), ids=lambda path: path.name)
async def test_it_opens_whole_and_goes_on(sample, model, tmp_path):
    with tarfile.open(sample) as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    PROJECT.mkdir(exist_ok=True)

    async with Client.embedded(tmp_path) as covey:
        assert as_far_as(expected, await contents(covey)) == expected
        assert [each.rule for each in (await covey.call(RuleList())).rules] == ["bash(rm *)"]
        # No sample's fork has run, so all of its usage is a copy.
        paid = [it["usage"] for it in expected["sessions"] if not it.get("forkedFrom")]
        for by, name in (("folder", str(PROJECT)), ("model", "test/scripted")):
            (row,) = (await covey.call(UsageGet(by))).rows
            assert (row.name, row.usage.cost) == (name, None)
            assert row.usage.input_tokens == sum(it["inputTokens"] for it in paid)
            assert row.usage.output_tokens == sum(it["outputTokens"] for it in paid)
        keyed = await covey.create(PROJECT, key="sample")
        assert (await covey.call(SessionCommand(keyed.id, "note"))).text == "remember me"

        ScriptedHome(tmp_path, model.base_url, "openai-chat")
        model.respond(lambda request: "Still here.")
        for summary in (await covey.call(SessionList())).sessions:
            assert (await covey.session(summary.session_id).run("Go on.")).text == "Still here."
    assert any("a held input" in request.user_texts for request in model.requests)
