"""What looks like a credential, by its name or by its value. Pure functions."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, unquote

from msgspec import Struct


class Secret(Struct, frozen=True):
    """A value to mask. It never spans lines, so it is found whatever stands between them."""

    name: str
    value: str
    before: str = ""
    after: str = ""
    """A value that could be an ordinary word counts only between `before` and `after`."""


_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CREDENTIAL_WORD = re.compile(
    r"""\w*(secret|token|password|passwd|passphrase|credential|credentials)
      | (api|access|auth|app|license|master|private|secret)?key
      | (api)?keys | secrets | creds | (db|ssh|key|store)?pass | pwd | pw | pat | jwt | salt""",
    re.VERBOSE,
)
_CREDENTIAL_LAST_WORD = re.compile(r"auth|authorization|bearer|cookie|sig")
_CREDENTIAL_NAME = re.compile(r"\w*(ACCESS_KEY|SECRET)_ID|BW_SESSION|OP_SESSION_\w+", re.I)
_DESCRIPTIVE_LAST_WORD = re.compile(
    r"""algorithm|arn|audience|backend|cmd|command|count|days|dir|domain|enabled|endpoint|env
      |expir\w+|field|file|format|header|helper|host|id|in|issuer|length|lifetime|limit|method
      |minutes|mode|ms|name|path|policy|port|prefix|provider|region|scope|seconds|size|source
      |store|timeout|ttl|type|uri|url|user|username|version""",
    re.VERBOSE,
)
"""`TOKEN_URL` and `PASSWORD_MIN_LENGTH` say something about a credential, and are none."""
_HARMLESS_NAME = re.compile(
    r"""PWD | GIT_CONFIG_KEY_\d+
      | .*(CACHE|OBJECT|PARTITION|PROJECT|PUBLIC|PUBLISHABLE|ROUTING|SORT)_?KEY.*""",
    re.VERBOSE | re.IGNORECASE,
)

_SETTING = re.compile(
    r"""(?i: true|false|yes|no|on|off|none|null| ) | \d{1,5}
      | (~|\.\.?|/Users|/Volumes|/[a-z]{3,10})/.* | [\w./-]+\.(json|pem|key|p12|txt)
      | \$[A-Z_]+ | \$\{.*\} | \$\(.*\) | \{\{.*\}\} | <.*>""",
    re.VERBOSE,
)
"""A switch, a small number, a path or a reference, which is no credential under any name."""
_STOCK_VALUE = re.compile(
    r"""localhost | 127\.0\.0\.1 | [x*.]+ | your[-_ ].* | change[-_]?(me|it|this)
      | admin | default | dev | development | dummy | example | guest | pass | password | postgres
      | production | root | secret | test | todo""",
    re.VERBOSE | re.IGNORECASE,
)
_WORDLIKE = re.compile(r".{,5}|[A-Z]?[a-z_. -]{,11}|[A-Z_]{,11}|\d{,8}")
_IDENTIFIER = re.compile(r"[a-z_.-]+\d?")
_ONE_TOKEN = re.compile(r"\w[\w+/=.-]{23,}")

_URL_LOGIN = re.compile(r"(?<=://)([^\s/:@]*)(?::([^\s/]*))?@")
_EMBEDDED = re.compile(
    r"""(?<![\w/-])
        ( [sr]k[-_](?=[\w-]*[A-Za-z0-9]{16})[\w-]+ | gh[pousr]_\w{20,} | github_pat_\w{20,}
        | glpat-[\w-]{16,} | xox[a-z]-[\w-]{16,} | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,}
        | pypi-Ag[\w-]{30,} | (?:npm|hf)_[A-Za-z0-9]{30,} | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,} )
      | (?i:\bbearer|authorization[:=][ ]*(?:basic|token))[ ]+([\w.~+/=-]{12,})
      | (?:hooks\.slack\.com/services|/api/webhooks)/(?:\w+/)+([\w-]{16,})""",
    re.VERBOSE,
)
_PARAMETER = re.compile(r"""(?<![\w.-])([\w.-]+)=([^\s;&,"']+)""")
_ASSIGNMENT = re.compile(
    r"""^(?: [ \t\#]* (?:export[ \t]+|-[ \t]+)? (?://\S+:)? )
        ["']? (?P<name>[\w.-]+) ["']? [ \t]* (?:=|:[ \t]) [ \t]*
        (?= "(?P<double>(?:\\.|[^"\\])*)" | '(?P<single>[^']*)' | (?P<bare>.*) )""",
    re.MULTILINE | re.VERBOSE,
)
_OTHER_PASSWORD = re.compile(r"<password>([^<\n]+)</password>|\blogin\s+\S+\s+password\s+(\S+)")
"""As Maven's settings and `.netrc` have it."""
_LINE_BREAK = re.compile(r"[\r\n]+|(?:\\r)?\\n")


@lru_cache(maxsize=1024)
def is_credential(name: str, value: str) -> bool:
    """Whether a variable holds a credential, as all of its value or within it."""
    has_login = without_logins(value) != value
    return has_login or _is_whole_credential(name, value) or any(secrets_of_variable(name, value))


def without_logins(text: str) -> str:
    """The text with no user name or password in its URLs, unless a user name is all there is."""
    return _URL_LOGIN.sub(lambda login: "" if _password_of(login) else login[0], text)


def secrets_of_variable(name: str, value: str, before: str | None = None) -> Iterator[Secret]:
    """`before` is what precedes the value where it is assigned, if that is not `NAME=`."""
    if isinstance(document := _json(value), dict):
        yield from _secrets_of_json(name, document)
        return
    is_url = "://" in value and " " not in value
    embedded = list(_embedded_secrets(name, value))
    if _is_whole_credential(name, value) and not (is_url and embedded):
        yield from spellings(name, value, f"{name}=" if before is None else before)
    yield from embedded


def secrets_of_file(text: str) -> Iterator[Secret]:
    """Of a file of settings: JSON, or assignments as `.env`, INI, TOML and YAML have them.

    A line that is commented out counts too, since that is where people keep their other key.
    """
    if isinstance(document := _json(text), dict):
        yield from _secrets_of_json("", document)
        return
    assignments = list(_assignments(text))
    found = [secret for each in assignments for secret in secrets_of_variable(*each)]
    for tagged, after_login in _OTHER_PASSWORD.findall(text):
        found += spellings("password", tagged or after_login)
    found += _passwords_of_urls("password", text)
    # A password that is also the database's name, say, is all over the project.
    settings = {value for name, value, _ in assignments if not is_credential(name, value)}
    for secret in found:
        if secret.value in settings and _IDENTIFIER.fullmatch(secret.value):
            yield Secret(secret.name, secret.value, f"{secret.name}=")
        else:
            yield secret


def spellings(name: str, value: str, before: str = "", after: str = "") -> Iterator[Secret]:
    """A value that is known to be secret, in the forms in which programs print it."""
    value = value.strip()
    lines = [line.strip() for line in _LINE_BREAK.split(value)]
    if "\n" in value or "-----BEGIN" in value:
        yield from (Secret(name, line) for line in lines if len(line) > 7 and "-----" not in line)
    elif _SETTING.fullmatch(value) or _STOCK_VALUE.fullmatch(value) or value in name:
        return
    elif not _WORDLIKE.fullmatch(value):
        forms = (value, json.dumps(value)[1:-1], quote(value, "", errors="replace"))
        yield from (Secret(name, form) for form in forms)
    elif before:
        yield Secret(name, value, before, after)
        yield Secret(name, value, f"{name}=")


def _assignments(text: str) -> Iterator[tuple[str, str, str]]:
    """Each name and value, and the text from the name up to the value."""
    for found in _ASSIGNMENT.finditer(text):
        quoting = str(found.lastgroup)
        name, value = found["name"], found[quoting]
        if quoting == "bare":
            value = re.split(r"(?:^|\s)#", value)[0].strip()
        before = text[found.start("name") : found.start(quoting)]
        yield name, value, before
        if quoting == "double" and "\\" in value:
            yield name, re.sub(r'\\(["\\$])', r"\1", value), before


def _is_whole_credential(name: str, value: str) -> bool:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    if not words or _HARMLESS_NAME.fullmatch(name) or _SETTING.fullmatch(value):
        return False
    if _CREDENTIAL_NAME.fullmatch(name) or _CREDENTIAL_LAST_WORD.fullmatch(words[-1]):
        return True
    if _DESCRIPTIVE_LAST_WORD.fullmatch(words[-1]):
        return False
    return any(map(_CREDENTIAL_WORD.fullmatch, words)) or _is_random(value)


def _is_random(value: str) -> bool:
    """Whether it mixes cases and digits as no name, word or commit hash does."""
    runs = re.findall(r"[A-Za-z0-9]{20,}", value) if _ONE_TOKEN.fullmatch(value) else []
    kinds = (r"[a-z]+", r"[A-Z]+", r"\d+")
    return any(all(len(re.findall(kind, run)) > 2 for kind in kinds) for run in runs)


def _embedded_secrets(name: str, value: str) -> Iterator[Secret]:
    """Credentials that show by their form, whatever the name."""
    if "PRIVATE KEY-----" in value:
        yield from spellings(name, value)
    yield from _passwords_of_urls(name, value)
    for found in _EMBEDDED.finditer(value):
        yield from spellings(name, found[found.lastindex or 0])
    for parameter, given in _PARAMETER.findall(value):
        if _is_whole_credential(parameter, given):
            yield from spellings(name, given, f"{parameter}=")


def _passwords_of_urls(name: str, text: str) -> Iterator[Secret]:
    for login in _URL_LOGIN.finditer(text):
        if password := _password_of(login):
            yield from spellings(name, password, ":", "@")
            yield from spellings(name, unquote(password))


def _password_of(login: re.Match[str]) -> str:
    """A long user name with no real password is a token."""
    user, password = login[1], login[2] or ""
    return user if len(user) >= 16 and password in ("", "x-oauth-basic") else password


def _secrets_of_json(name: str, value: object) -> Iterator[Secret]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _secrets_of_json(key, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _secrets_of_json(name, inner)
    elif isinstance(value, str):
        yield from secrets_of_variable(name, value, f'"{name}": "')


def _json(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.lstrip().startswith("{") else None
    return None
