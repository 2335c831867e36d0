"""What counts as a secret, and masking it. Every value here is made up."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.machine.local.files.encodings import readable_text
from covey.machine.secrets.masking import MaskedBytes, Masker
from covey.machine.secrets.recognition import Secret, is_credential, secrets_of_file

VALUE = "q7Zr2mKx9Lw4Tb8Vn3Hc"

DOT_ENV = f"""\
API_KEY={VALUE}
export QUOTED_TOKEN="two words 123" # a note
SINGLE_SECRET = 'with#hash-1'
# OLD_TOKEN=commented-0ut
DATABASE_URL=postgres://app:p%40ss-w0rd@localhost:5432/app
DB_PASSWORD=myapp
MAIL_PASSWORD=shop_backend_dev
UNNAMED=Zq4Wx8Ec2Rv6Tb0Yn3Um7Ik1Ol
PRIVATE_KEY="-----BEGIN PRIVATE KEY-----
MIIEfirstLine0123456789
c2Vjb25kTGluZTAxMjM0NQ==
-----END PRIVATE KEY-----"
ESCAPED_KEY="-----BEGIN PRIVATE KEY-----\\nMIIEescapedLine01234\\n-----END PRIVATE KEY-----\\n"
ACCOUNT={{"type": "service_account", "client_secret": "in-js0n-value"}}
"""
SECRET_PARTS = (
    *(VALUE, "two words", "with#hash", "commented", "p%40ss", "=myapp", "firstLine", "c2Vjb25k"),
    *("escapedLine", "in-js0n", "PASSWORD=shop", "Zq4Wx8"),
)
ORDINARY = """\
DEBUG=true
PORT=3000
HOST=localhost
NODE_ENV=development
USE_TOKEN=false
TOKEN_LIMIT=1000000
TOKEN_URL=https://example.invalid/oauth/token
KEY_FILE=certs/server.pem
GOOGLE_APPLICATION_CREDENTIALS=/home/me/account
POSTGRES_PASSWORD=postgres
OTHER_KEY=your-key-here
EMPTY_SECRET=
LINKED_SECRET=${API_KEY}
COMMIT=0123456789abcdef0123456789abcdef01234567
REPOSITORY=ssh://git@example.invalid/team/app
MODEL=Meta-Llama-3-70B-Instruct-Turbo
SONAR_PROJECT_KEY=some-great-project
MAIL_USER=shop_backend_dev
import myapp
"""


def masker_of(text):
    masker = Masker()
    masker.learn(secrets_of_file(text))
    return masker


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, VALUE) for name in ("GH_TOKEN", "PGPASSWORD", "SECRET_KEY_BASE", "MYSQL_PWD")),
        *((name, VALUE) for name in ("AWS_ACCESS_KEY_ID", "npm_config__authToken", "apiKey")),
        ("DB_PASS", "abc"),
        ("DATABASE_URL", "postgres://app:postgres@db/app"),
        ("REDIS", "redis://:hunter2@cache"),
        ("SENTRY_DSN", f"https://{VALUE}@example.invalid/1"),
        ("STORAGE", f"AccountName=a;AccountKey={VALUE}=="),
        ("JAVA_OPTS", f"-Xmx1g -Ddb.password={VALUE}"),
        ("HEADERS", f"Authorization: Bearer {VALUE}"),
        ("INNOCENT", f"ghp_{VALUE}"),
    ],
)
def test_a_credential_is_known_by_its_name_or_its_value(name, value):
    assert is_credential(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PATH", f"/opt/sk-{VALUE}/bin:/usr/bin"),
        ("PWD", "/x"),
        ("GIT_AUTHOR_NAME", "Ada"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("MAX_TOKENS", "100000"),
        ("KEYBOARD", "colemak"),
        ("PASSWORD_STORE_DIR", "/Secrets"),
        ("LS_COLORS", "di=01;34:*.key=00;35:"),
        ("HTTPS_PROXY", "http://proxy.invalid:3128"),
    ],
)
def test_a_setting_is_no_credential(name, value):
    assert not is_credential(name, value)


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.encode("utf-16")])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_has_its_secrets_masked_and_nothing_else(saved, ending):
    text = (DOT_ENV + ORDINARY).replace("\n", ending)
    masker = masker_of(readable_text(saved(text)))
    masked = masker.mask(text)
    assert [part for part in SECRET_PARTS if part in masked] == []
    assert masked.endswith(ORDINARY.replace("\n", ending))
    assert "postgres://app:[masked-secret:DATABASE_URL]@localhost:5432/app" in masked
    assert masker.mask(masked) == masked
    assert masker.restore(masked, text) == text
    assert "ss-w0rd" not in masker.mask("the decoded p@ss-w0rd")


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([b"a", b"b", b"=", b"\n", b"\xff", "é".encode()])), st.data())
def test_output_is_masked_alike_however_it_is_split(characters, data):
    masker = Masker()
    masker.learn([Secret("A", "aba"), Secret("B", "abaé"), Secret("C", "b", "a=", "=")])
    output = b"".join(characters)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(output)))))
    stream = MaskedBytes(masker)
    pieces = [stream.feed(output[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert b"".join(pieces) + stream.finish() == masker.mask_bytes(output)
