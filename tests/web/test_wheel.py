"""The wheel holds all that is needed. `make test-real` also installs it with its dependencies."""

import sys
import sysconfig
import venv

from tests.support.installs import ROOT, check_installed, copy_checkout, run


def test_the_wheel_serves_the_app_and_runs_a_turn(cli, new_page, model, project, tmp_path):
    source, installed = copy_checkout(tmp_path / "source"), tmp_path / "venv"
    (source / "web/node_modules").symlink_to(ROOT / "web/node_modules")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=source)
    (wheel,) = source.glob("dist/*.whl")

    venv.create(installed, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", installed / "bin/python")
    run(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel)
    (packages,) = installed.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    check_installed(installed, cli, new_page, model, project)
