"""Finds the files with a login in them that tools keep beside their programs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

_PLACES = (
    *("", "bin", "etc", "etc/*", "conf", ".git", "npm", "lib/node_modules/npm"),
    *("versions/*", "versions/*/etc", "versions/node/*/etc", "envs/*", "envs/*/etc", "installs/*/*/etc"),
)
_ALWAYS = (
    *(".npmrc", ".yarnrc*", ".netrc", ".pypirc", ".git-credentials", ".env", ".env.*", ".envrc"),
    *("credentials", "credentials.toml", "credentials.json", ".credentials.json", "auth.json", "auth.toml"),
)
_SETTINGS = (
    *("npmrc", "pip.conf", "uv.toml", ".condarc", "condarc", ".mambarc", "gemrc"),
    *("config", "config.toml", "gitconfig", "settings.xml"),
)
"""These also name mirrors and certificates that a worker needs, so they are hidden only when they hold a login."""
_COMMENT = re.compile(rb"<!--.*?-->|^[ \t]*[#;][^\n]*", re.DOTALL | re.MULTILINE)
_LOGIN = re.compile(rb"://[^/\s]+@|/t/[\w-]{8,}/|(?i:_auth|token|password|secret|authorization)")


def beside(path: Path) -> Iterator[Path]:
    """The real paths of such files in an install."""
    for place in _PLACES:
        with suppress(OSError):
            for file in path.glob(f"{place}/*" if place else "*"):
                if any(fnmatch(file.name, name) for name in _ALWAYS) or holds_login(file):
                    yield from [file.resolve()] if file.is_file() else []


def holds_login(file: Path) -> bool:
    if file.name in _SETTINGS:
        with suppress(OSError):
            return file.is_file() and bool(_LOGIN.search(_COMMENT.sub(b"", file.read_bytes())))
    return False
