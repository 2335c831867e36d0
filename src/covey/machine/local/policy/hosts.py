"""The hosts that a folder's commands and `fetch` reach without asking."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Literal

from covey.machine.local.policy.patterns import HostPattern, address

REGISTRIES = """
    pypi.org files.pythonhosted.org pypi.python.org bootstrap.pypa.io download.pytorch.org
    astral.sh releases.astral.sh conda.anaconda.org repo.anaconda.com
    registry.npmjs.org registry.npmjs.com registry.yarnpkg.com repo.yarnpkg.com nodejs.org
    jsr.io npm.jsr.io deno.land cdn.playwright.dev playwright.download.prss.microsoft.com
    crates.io index.crates.io static.crates.io static.rust-lang.org
    proxy.golang.org sum.golang.org go.dev golang.org gopkg.in
    repo.maven.apache.org repo1.maven.org maven.google.com dl.google.com
    plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org downloads.gradle.org
    rubygems.org index.rubygems.org api.nuget.org globalcdn.nuget.org
    packagist.org repo.packagist.org repo.hex.pm builds.hex.pm pub.dev cdn.cocoapods.org
    hackage.haskell.org cran.r-project.org cloud.r-project.org cpan.metacpan.org www.cpan.org
    deb.debian.org security.debian.org archive.ubuntu.com security.ubuntu.com
    dl-cdn.alpinelinux.org
"""
CODE_HOSTS = """
    github.com api.github.com codeload.github.com *.githubusercontent.com
    gitlab.com bitbucket.org codeberg.org git.sr.ht
"""
DOCUMENTATION = """
    docs.python.org peps.python.org packaging.python.org pip.pypa.io docs.astral.sh docs.pytest.org
    docs.djangoproject.com flask.palletsprojects.com fastapi.tiangolo.com docs.pydantic.dev
    docs.sqlalchemy.org numpy.org pandas.pydata.org docs.scipy.org pytorch.org docs.pytorch.org
    *.readthedocs.io developer.mozilla.org www.typescriptlang.org docs.npmjs.com www.npmjs.com
    react.dev vuejs.org angular.dev svelte.dev nextjs.org vite.dev vitest.dev tailwindcss.com
    playwright.dev doc.rust-lang.org docs.rs pkg.go.dev docs.oracle.com kotlinlang.org
    docs.spring.io learn.microsoft.com developer.apple.com developer.android.com www.php.net
    docs.ruby-lang.org guides.rubyonrails.org hexdocs.pm en.cppreference.com cmake.org
    www.postgresql.org dev.mysql.com sqlite.org www.sqlite.org redis.io git-scm.com
    docs.github.com docs.gitlab.com docs.docker.com kubernetes.io docs.aws.amazon.com
    docs.kernel.org man7.org www.gnu.org www.rfc-editor.org www.w3.org *.spec.whatwg.org
    stackoverflow.com *.wikipedia.org
"""
"""For `fetch` alone."""

Standing = Literal["named", "listed", "unknown"]
"""A host that the person has named may lie at a private address. A listed one must be public."""


class KnownHosts:
    def __init__(self, own: Iterable[str], mirrors: Iterable[str]) -> None:
        """`own` are those of `sandbox.hosts`, and `mirrors` are URLs."""
        self._own = [HostPattern(host) for host in own]
        self._mirrors = set()
        for url in mirrors:
            with suppress(ValueError):
                self._mirrors.add(address(url))

    def standing_of(self, url: str, *, for_reading: bool) -> Standing:
        host, port = address(url)
        if (host, port) in self._mirrors or any(each.matches(url) for each in self._own):
            return "named"
        lists = (REGISTRIES, CODE_HOSTS, DOCUMENTATION if for_reading else "")
        is_listed = any(each.matches(url) for hosts in lists for each in _patterns(hosts))
        return "listed" if is_listed and port in (80, 443) else "unknown"


@cache
def _patterns(hosts: str) -> list[HostPattern]:
    return [HostPattern(host) for host in hosts.split()]
