import os
import resource
import signal
import subprocess
import sys

import pytest

from covey.machine.local.project.settings import LocalSettings
from covey.protocol.errors import CoveyError
from covey.settings.home import Home


@pytest.fixture
def settings():
    return LocalSettings(Home.locate())


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("efort = 'low'", "efort: unknown key. Did you mean effort?"),
        ("mode = 'yolo'", "mode: 'yolo' is not one of plan, ask, auto, full."),
        ("model = 3", "model: expected a string, got a whole number."),
        ("[providers.mine]\nbaseurl = ''", "providers.mine.baseurl: unknown key. Did you mean"),
        ("[providers.'a.b']\ncontext_window = 0", 'providers."a.b".context_window: expected a'),
        ("[providers.a.price]\ninput = 1", "providers.a.price: missing `output`."),
        ("providers = 'a'", "providers: expected a table, got a string."),
        ("mode = 'ask'\nmodel = a/b", "line 2"),
        (b"\n# caf\xe9", "line 2 is not UTF-8"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=range(10),
)
def test_a_mistake_names_the_file_the_place_and_the_cause(settings, text, message):
    write(settings.home.config_file, text)
    with pytest.raises(CoveyError) as caught:
        settings.config()
    assert caught.value.code == "invalid"
    assert caught.value.message.startswith(f"{settings.home.config_file}: ")
    assert message in caught.value.message


def test_a_file_saved_on_windows_is_read_and_edited_like_any_other(settings):
    write(settings.home.config_file, "\ufeff# 模型\r\nmodel = 'a/b'  # mine\r\n")
    assert settings.config().model == "a/b"
    settings.edit_config({("mode",): "ask"})
    saved = settings.home.config_file.read_bytes().decode()
    assert saved == "# 模型\r\nmodel = 'a/b'  # mine\r\nmode = \"ask\"\r\n"


def test_a_change_on_disk_is_seen_at_once(settings):
    for model in ("a/1", "a/2"):
        write(settings.home.config_file, f"model = '{model}'")
        assert settings.config().model == model


def test_a_project_is_ignored_until_it_is_trusted(settings, project):
    (project / ".git").mkdir()
    (below := project / "src").mkdir()
    write(settings.home.config_file, "model = 'a/b'\n[providers.a]\nbase_url = 'http://home'")
    write(project / ".covey/config.toml", "mode = 'full'\nproviders.a.context_window = 9")
    assert settings.config(below) == settings.config()
    assert settings.ignored_project(below) == project

    settings.trust.set(project, True)
    config = settings.config(below)
    assert (config.model, config.mode) == ("a/b", "full")
    assert (config.providers["a"].base_url, config.providers["a"].context_window) == (
        "http://home",
        9,
    )
    assert settings.ignored_project(below) is None

    os.environ["COVEY_MODEL"] = "c/d"
    assert settings.config(below).model == "c/d"


def test_settings_above_the_repository_do_not_apply(settings, project):
    (project / ".git").mkdir()
    write(project.parent / ".covey/config.toml", "mode = 'full'")
    settings.trust.set(project.parent, True)
    assert settings.config(project).mode == "auto"


def test_a_mistake_in_a_project_matters_only_once_it_is_trusted(settings, project):
    write(project / ".covey/config.toml", "mode = 1")
    assert settings.config(project).mode == "auto"
    settings.trust.set(project, True)
    with pytest.raises(CoveyError) as caught:
        settings.config(project)
    assert caught.value.details.file == str(project / ".covey/config.toml")


def test_trust_covers_subfolders_unless_withdrawn_there(settings, project):
    settings.trust.set(project, True)
    settings.trust.set(project / "vendor", False)
    settings.trust.set(project / "own", True)
    assert settings.trust.is_trusted(project / "src")
    assert not settings.trust.is_trusted(project / "vendor" / "lib")
    assert not settings.trust.is_trusted(project.with_name("project2"))
    settings.trust.set(project, False)
    assert not settings.trust.is_trusted(project / "own")


def test_an_edit_keeps_comments_and_a_link(settings, project):
    target = project / "dotfiles.toml"
    write(target, "# Mine\nmodel = 'a/b'\n\n[retry]\nattempts = 2  # enough\n")
    settings.home.create()
    settings.home.config_file.symlink_to(target)
    settings.edit_config(
        {("model",): None, ("providers", "a", "base_url"): "http://a", ("limits", "max_cost"): None}
    )
    assert settings.home.config_file.is_symlink()
    assert target.read_text() == (
        '# Mine\n\n[retry]\nattempts = 2  # enough\n\n[providers.a]\nbase_url = "http://a"\n'
    )


@pytest.mark.parametrize(
    "text",
    [
        "providers.a.base_url = 'x'\nproviders.b.base_url = 'y'",
        "providers = { a = { base_url = 'x' }, b = { base_url = 'y' } }",
        "[providers.a]\nbase_url = 'x'\n[retry]\n[providers.b]\nbase_url = 'y'",
        "[providers]\na.base_url = 'x'\nb = { base_url = 'y' }",
    ],
)
def test_an_edit_works_however_the_tables_are_written(settings, text):
    write(settings.home.config_file, text)
    settings.edit_config(
        {
            ("providers", "a"): None,
            ("providers", "b", "context_window"): 9,
            ("providers", "c", "base_url"): "z",
            ("mode",): "ask",
        }
    )
    config = settings.config()
    providers = {name: (p.base_url, p.context_window) for name, p in config.providers.items()}
    assert (config.mode, providers) == ("ask", {"b": ("y", 9), "c": ("z", None)})


@pytest.mark.parametrize("text", ["mode = 'ask'\n", "mode = 'ask\n"])
def test_an_invalid_edit_leaves_the_file_alone(settings, text):
    write(settings.home.config_file, text)
    with pytest.raises(CoveyError):
        settings.edit_config({("model",): "a/b", ("mode",): "yolo"})
    assert settings.home.config_file.read_text() == text


def test_secrets_are_for_their_owner_alone(settings):
    settings.home.path.mkdir(mode=0o755)
    settings.secrets.set("a", "sk-1")
    settings.secrets.set("b", "sk-2")
    settings.secrets.remove("a")
    assert (settings.secrets.get("a"), settings.secrets.get("b")) == (None, "sk-2")
    assert settings.home.secrets_file.stat().st_mode & 0o777 == 0o600
    assert settings.home.path.stat().st_mode & 0o777 == 0o700


def test_an_error_about_secrets_names_the_line_and_quotes_none(settings):
    write(settings.home.secrets_file, '{\n"a": "sk-1" "b"}')
    with pytest.raises(CoveyError, match=r"secrets\.json: .*line 2.*enter the keys") as caught:
        settings.secrets.get("a")
    assert "sk-1" not in caught.value.message


PRELUDE = """
import sys
from covey.protocol.errors import CoveyError
from covey.settings.home import Home
from covey.machine.local.project.settings import LocalSettings
secrets = LocalSettings(Home.locate()).secrets
"""


def test_processes_that_save_at_once_lose_nothing(settings):
    program = PRELUDE + "for n in range(15): secrets.set(f'{sys.argv[1]}{n}', 'x')"
    writers = [subprocess.Popen([sys.executable, "-c", program, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert all(settings.secrets.get(f"{name}{n}") for name in "abc" for n in range(15))


def test_a_write_that_finds_no_room_is_a_storage_error_and_loses_nothing(settings):
    def leave_no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4))

    settings.secrets.set("a", "sk-1")
    before = sorted(settings.home.path.iterdir())
    program = PRELUDE + "try: secrets.set('b', 'x')\nexcept CoveyError as error: print(error.code)"
    command = [sys.executable, "-B", "-c", program]
    assert subprocess.check_output(command, preexec_fn=leave_no_room) == b"storage\n"
    assert settings.secrets.get("a") == "sk-1"
    assert sorted(settings.home.path.iterdir()) == before
