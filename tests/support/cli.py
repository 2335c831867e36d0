"""Running the real `covey` executable."""

import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.waiting import TIMEOUT, until

EXECUTABLE = Path(sys.executable).with_name("covey")
UNSHARE = ("unshare", "--map-root-user", "--mount", "sh", "-c")


class Process(subprocess.Popen):
    """A command whose output goes to files, so that it never blocks and can be read at any time."""

    def __init__(self, command, folder, **options):
        folder.mkdir(parents=True)
        self._out, self._err = folder / "stdout", folder / "stderr"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
            super().__init__(command, start_new_session=True, **defaults | options)

    @property
    def out(self):
        return self._out.read_text(encoding="utf-8", errors="replace")

    @property
    def err(self):
        return self._err.read_text(encoding="utf-8", errors="replace")

    def wait_for(self, text, timeout=TIMEOUT):
        """Wait until either stream holds `text`."""
        until(lambda: self.poll() is not None or text in self.out + self.err, timeout)
        assert text in self.out + self.err, f"it ended without {text!r}:\n{self.out}\n{self.err}"

    def destroy(self):
        """Kill it and its descendants, if it still runs."""
        if self.poll() is None:
            parent = psutil.Process(self.pid)
            for process in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.wait()
        for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
            with suppress(BrokenPipeError):
                pipe.close()


class Cli:
    """Runs `covey` in the project, with the test's environment plus `env`, and no terminal.

    done = cli("run", "hi", input="more")       done.returncode, done.stdout, done.stderr
    process = cli.start("web", "--port", 0)     a `Process`; other keywords go to `Popen`
    """

    def __init__(self, project, scratch):
        self._project = project
        self._scratch = scratch
        self._started = []
        self._launcher = []
        self._variables = {}

    def hide_project_behind_worker(self):
        """From now on, `covey` sees an empty folder in the project's place. Its worker sees it all.

        Each has a mount namespace of its own, and the worker has a home of its own.
        """
        aside = self._scratch / "project"
        aside.mkdir(parents=True)
        paths = [str(self._project), str(aside)]
        hide = 'mount --bind "$1" "$2" && mount -t tmpfs none "$1" && shift 2 && cd "$PWD"'
        show = 'mount --bind "$2" "$1" && shift 2 && cd /'
        self._launcher = [*UNSHARE, f'{hide} && exec "$@"', "hide", *paths]
        worker = [str(EXECUTABLE), "worker", "--home", str(self._scratch / "worker")]
        carrier = [*UNSHARE, f'{show} && exec "$@"', "show", *paths, *worker]
        self._variables = {"COVEY_WORKER": shlex.join(carrier)}

    def __call__(self, *args, input="", env=None, cwd=None, timeout=60):  # noqa: A002
        process = self.start(*args, env=env, cwd=cwd, stdin=subprocess.PIPE)
        process.communicate(input.encode() if isinstance(input, str) else input, timeout)
        return subprocess.CompletedProcess(
            process.args, process.returncode, process.out, process.err
        )

    def start(self, *args, env=None, cwd=None, **options):
        process = Process(
            [*self._launcher, EXECUTABLE, *map(str, args)],
            self._scratch / str(len(self._started)),
            cwd=cwd or self._project,
            env=os.environ | self._variables | (env or {}),
            **options,
        )
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            process.destroy()
