"""Secrets that a command has encoded, or that a job has only just made."""

import base64

import pytest

from covey.machine.secrets.masking import MaskedStream, Masker
from covey.machine.secrets.recognition import Secret
from tests.support import eventually

KEY = "sk-live-Zq81xV4b7NcT02mLp9RwYe5KdHa3JfUg6o"


@pytest.mark.parametrize("encode", [base64.encodebytes, base64.urlsafe_b64encode, base64.b16encode])
def test_an_encoding_is_masked_wherever_it_starts_or_breaks(encode):
    masker = Masker()
    masker.learn([Secret("KEY", KEY)])
    for offset in range(60):
        text = encode(f"{'#' * offset}{KEY}\nPORT=1\n".encode()).decode()
        masked = masker.mask(text)
        assert masked.count("[masked-secret:KEY.") == 1
        assert masker.restore(masked, text) == text
        stream = MaskedStream(masker)
        assert stream.feed(text[:90]) + stream.feed(text[90:]) + stream.finish() == masked


async def test_a_command_that_encodes_a_file_of_secrets(bash, project):
    (project / ".env").write_text(f"# The key of the shop's account\nSTRIPE_KEY={KEY}\n")
    assert "[masked-secret:STRIPE_KEY.base64" in (await bash("base64 .env")).text


async def test_a_jobs_own_new_secret_leaves_its_output_file(bash, home, session):
    makes = f"printf 'API_KEY=%s%s\\n' {KEY[:6]} {KEY[6:]} | tee .env"
    await bash(f"sleep 0.3; {makes}; echo after; sleep 30", background=True)
    (log,) = home.path.glob(f"outputs/{session.id}/*.log")
    await eventually(lambda: "[masked-secret:API_KEY]" in log.read_text())
    assert log.read_text().split() == ["API_KEY=[masked-secret:API_KEY]", "after"]
