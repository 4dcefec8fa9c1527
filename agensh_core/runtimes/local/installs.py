"""Finds the files that a worker's programs need: the system, the installs behind PATH, the harness and Agensh."""

import os
import pwd
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agensh_core import folder
from agensh_core.config import Config
from agensh_core.demo import HIDDEN_TESTS
from agensh_core.demo.task import DATA
from agensh_core.harness.preset import load_presets
from agensh_core.runtimes.local import credentials, environment
from agensh_core.runtimes.local.environment import Environ
from agensh_core.runtimes.local.mounts import SYSTEM, Needs, Private

_ETC = (
    *("alternatives", "ld.so.*", "ld-musl-*", "localtime", "timezone", "locale.alias", "os-release", "debian_version"),
    *("protocols", "services", "mime.types", "magic", "fonts", "terminfo"),
    *("ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("java*", "maven", "python3*", "perl", "php", "R", "clang", "gitconfig", "npmrc", "pip.conf", "uv"),
)
_NAME_SERVICE = ("hosts", "resolv.conf", "gai.conf")
_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
_SURE_SIGNS = ("pyvenv.cfg", "conda-meta", "shims")
_LIBRARIES = ("lib", "lib64", "libexec")
_REHASHING = ("PYENV_ROOT", "RBENV_ROOT", "NODENV_ROOT")
"""These rewrite their shims after each install, and fail the install if they cannot."""
_SHEBANG = re.compile(rb"#!\s*(/\S+)")


def private_folders(config: Config, environ: Environ) -> Private:
    homes = [environment.user_home(environ)]
    with suppress(KeyError):
        homes.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    repository = Path(config.repo) if config.repo and Path(config.repo).is_absolute() else None
    return Private(
        homes=tuple(home.resolve() for home in homes),
        state=folder.home().resolve(),
        temporary=Path(tempfile.gettempdir()).resolve(),
        repository=repository and repository.resolve(),
        answers=tuple(path.resolve() for path in _answers(config) if path.is_dir()),
    )


def _answers(config: Config) -> list[Path]:
    """The demo's task can be given to a real model, and its script's solutions ship with Agensh."""
    is_scripted = "agensh_core.demo" in " ".join(config.harness_command or ())
    return [*map(Path, config.score_files), HIDDEN_TESTS, *([] if is_scripted else [DATA])]


def find_needs(config: Config, environ: Environ, private: Private) -> Needs:
    finder = _Finder(private)
    etc = [path for name in _ETC + _NAME_SERVICE * (config.network == "host") for path in Path("/etc").glob(name)]
    for path in (*SYSTEM, Path("/sys/devices/system/cpu"), *etc):
        finder.add(path)
    for name in environment.CERTIFICATES:
        for entry in environ.get(name, "").split(os.pathsep):
            finder.add(Path(entry))
    for name, root in environment.toolchains(environ).items():
        if (real := finder.add(Path(root))) and name in _REHASHING and (real / "shims").is_dir():
            finder.needs.copies.add(real / "shims")
    for programs in environment.search_path(environ):
        finder.add_programs(programs)
    for program in (Path(sys.executable), *_harness_files(config, environ)):
        finder.add_program(program)
    for package in environment.PACKAGES:
        # In a checkout, only the package: its neighbours are whatever the user keeps there.
        finder.add(package.parent if package.parent.name in ("site-packages", "dist-packages") else package)
    finder.needs.credentials |= {path.resolve() for path in etc if credentials.holds_login(path)}
    for mount in config.mounts:
        finder.needs.credentials.discard(finder.add(Path(mount)))  # A file that the user names is meant to be read.
    finder.needs.credentials |= {path.resolve() for path in _answers(config) if path.is_file()}
    return finder.needs


def _harness_files(config: Config, environ: Environ) -> Iterator[Path]:
    presets = load_presets(folder.home() / "presets")
    for group in config.groups or [config]:
        preset = presets.get(group.harness or "")
        program, *arguments = group.harness_command or (preset.command if preset else ("",))
        for name in (program, *(preset.needs if preset else ())):
            if found := shutil.which(name, path=environ.get("PATH")):
                yield Path(found)
        yield from (Path(argument) for argument in arguments if argument.startswith("/"))


class _Finder:
    def __init__(self, private: Private) -> None:
        self.needs = Needs()
        self._private = private
        self._programs: set[Path] = set()
        self._folders: set[Path] = set()

    def add(self, path: Path) -> Path | None:
        """Returns the real path, if there is one."""
        if (real := self._follow(path)) and real not in self.needs.paths:
            self.needs.paths.add(real)
            self.needs.credentials.update(credentials.beside(real))
        return real

    def add_programs(self, entry: Path) -> None:
        """A folder on PATH, and the install of each program in it."""
        real = self._follow(entry)
        if not real or real in self._folders or self._private.objection(real):
            return
        self._folders.add(real)
        installs = self._installs(real)
        if not installs and self._is_project(real):
            return
        for path in (real, *installs):
            self._add_install(path)
        packaged = real.parent in (Path("/usr"), Path("/"))  # Only their links can lead elsewhere.
        with suppress(OSError):
            for program in real.iterdir():
                if (not packaged or program.is_symlink()) and os.access(program, os.X_OK):
                    self.add_program(program)

    def add_program(self, program: Path) -> None:
        real = self._follow(program)
        if not real or not real.is_file():
            return
        for path in {program.parent.resolve(), real.parent} - self._programs:
            self._programs.add(path)
            for install in self._installs(path):
                self._add_install(install)
        if real not in self._programs:
            self._programs.add(real)
            self.needs.paths.add(real)
            with suppress(OSError), real.open("rb") as file:
                if shebang := _SHEBANG.match(file.read(256)):
                    self.add_program(Path(os.fsdecode(shebang[1])))

    def _add_install(self, install: Path) -> None:
        self.add(install)
        with suppress(OSError):
            settings = (install / "pyvenv.cfg").read_text(errors="replace")
            self.add_program(install / "bin/python")
            if base := re.search(r"^home *= *(.+)$", settings, re.MULTILINE):
                self.add_program(Path(base[1], "python3"))

    def _installs(self, programs: Path) -> list[Path]:
        """What the programs in a folder need around them."""
        prefix = programs.parent
        if "node_modules" in programs.parts:
            return [Path(*programs.parts[: programs.parts.index("node_modules") + 1])]
        if programs.name in _PROGRAM_FOLDERS:
            if prefix != self._private.repository and self._private.objection(prefix):
                return [programs, *(prefix / name for name in _LIBRARIES)]
            if _has(prefix, _SURE_SIGNS) or (_has(prefix, _LIBRARIES) and not self._is_project(prefix)):
                return [prefix]
        if programs.parent == Path("/opt") and not self._is_project(programs):
            return [programs]
        return []

    def _is_project(self, path: Path) -> bool:
        """Someone's working copy may look like an install, but has their untracked files in it."""
        repository = self._private.repository
        in_repository = repository and repository not in self._private.homes and path.is_relative_to(repository)
        return bool(in_repository) or _has(path, (".git",))

    def _follow(self, path: Path) -> Path | None:
        """Like `resolve`, but it notes the links on the way, which the sandbox must have too."""
        if not (path.is_absolute() and os.path.exists(path)):  # noqa: PTH110 (never raises)
            return None
        real, rest = Path("/"), list(path.parts[1:])
        while rest:
            step = real.parent if (part := rest.pop(0)) == ".." else real / part
            if step.is_symlink():
                target = self.needs.links[step] = step.readlink()
                rest[:0] = target.parts  # An absolute target starts with "/", which leads back to the root.
            else:
                real = step
        return real


def _has(path: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(path / name) for name in names)
