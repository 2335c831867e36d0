"""Installs outside components, once, into a folder outside the checkout."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zlib
from pathlib import Path

import platformdirs
import pytest

HERE = Path(__file__).parent
LLAMA_CPP = "llama.cpp=9222=cpu*"
GITEA = "gitea=1.25"
GH = "gh"
NODE = "nodejs=24"
TINY_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CONVERTER_NEEDS = ("gguf", "huggingface_hub", "ml_dtypes", "safetensors")


class Components:
    """Installers get the developer's environment, for its mirrors. What they install never does."""

    def __init__(self):
        self._environment = dict(os.environ)
        cache = os.environ.get("COVEY_TEST_CACHE") or platformdirs.user_cache_dir("covey-tests")
        self._cache = Path(cache).expanduser().resolve()
        self._cache.mkdir(parents=True, exist_ok=True)

    def llama_server(self):
        return self._conda(LLAMA_CPP) / "llama-server"

    def tiny_model(self):
        def install(folder):
            python = folder / "converter/bin/python"
            self._run(sys.executable, "-m", "venv", folder / "converter")
            self._run(python, "-m", "pip", "install", "--quiet", *CONVERTER_NEEDS)
            self._run(python, HERE / "convert_model.py", TINY_MODEL, folder / "model.gguf")
            shutil.rmtree(folder / "converter")

        return self._once(TINY_MODEL, install) / "model.gguf"

    def npm_folders(self, package):
        """The folders that hold the commands of an npm package, and the Node that they need.

        Packages that must find each other are named together, with spaces between them.
        """
        node = self._conda(NODE)
        path = f"{node}{os.pathsep}{self._environment['PATH']}"

        def install(folder):
            options = ("--prefix", folder, "--no-audit")
            self._run(node / "npm", "install", *options, *package.split(), PATH=path)

        return self._once(package, install) / "node_modules/.bin", node

    def python_with_extra(self, extra):
        """A Python with all that `covey[EXTRA]` needs. Covey itself is left to PYTHONPATH."""
        project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]
        needs = [*project["dependencies"], *project["optional-dependencies"][extra]]

        def install(folder):
            self._run(sys.executable, "-m", "venv", folder)
            self._run(folder / "bin/python", "-m", "pip", "install", "--quiet", *needs)

        return self._once(f"{extra} {zlib.crc32(str(needs).encode())}", install) / "bin/python"

    def gitea(self):
        return self._conda(GITEA) / "gitea"

    def gh(self):
        return self._conda(GH) / "gh"

    def geckodriver(self):
        return self._conda("geckodriver") / "geckodriver"

    def uv(self):
        return self._conda("uv") / "uv"

    def wheels(self, *packages):
        """A folder with the wheels of some packages and of all that they need."""

        def install(folder):
            self._run(
                sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder, *packages
            )

        digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
        return self._once(f"wheels {digest}", install)

    def _conda(self, package):
        """The `bin` folder of a conda-forge package."""

        def install(folder):
            micromamba = shutil.which("micromamba", path=self._environment["PATH"])
            if micromamba is None:
                pytest.fail(f"Install micromamba: it is needed to get {package}.", pytrace=False)
            options = ("--yes", "--quiet", "--override-channels", "--channel", "conda-forge")
            self._run(micromamba, "create", *options, "--prefix", folder, package)

        return self._once(package, install) / "bin"

    def _once(self, name, install):
        """An installation that was cut short is done again from nothing."""
        folder = self._cache / re.sub(r"[^\w.]+", "-", name).strip("-")
        finished = folder / ".installed"
        with Path(f"{folder}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                shutil.rmtree(folder, ignore_errors=True)
                install(folder)
                finished.touch()
        return folder

    def _run(self, *command, **variables):
        subprocess.run(command, env=self._environment | variables, check=True)
