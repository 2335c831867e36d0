"""A wheel, an sdist and a git URL, each installed by pip into a fresh environment."""

import os
import sys

import pytest

from tests.support.installs import check_installed, copy_checkout, run
from tests.web.conftest import new_page, run_browser  # noqa: F401

pytestmark = pytest.mark.real

browser = pytest.fixture(run_browser, scope="module", name="browser")

INSTALLERS_ENVIRONMENT = dict(os.environ)
"""For pip and npm alone, which need to know their registries."""


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_it_serves_the_app_and_runs_a_turn(form, cli, new_page, model, project, tmp_path):  # noqa: F811
    source, installed = copy_checkout(tmp_path / "source"), tmp_path / "venv"
    if form == "git":
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        for command in (("init",), ("add", "."), (*identity, "commit", "-m", "All")):
            run("git", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    else:
        build = (sys.executable, "-m", "hatchling", "build", "--target", form)
        run(*build, cwd=source, env=INSTALLERS_ENVIRONMENT)
        (package,) = source.glob("dist/*")
    run(sys.executable, "-m", "venv", installed)
    run(installed / "bin/pip", "install", package, env=INSTALLERS_ENVIRONMENT)
    check_installed(installed, cli, new_page, model, project)
