"""Looks at the repository that a run starts from, and copies its HEAD. The source is only ever read."""

import re
from dataclasses import dataclass
from pathlib import Path

from agensh_core.config.file import is_url
from agensh_core.errors import GitError, InputError
from agensh_core.launch.git import FETCH, IDENTITY, ask, git
from agensh_core.text import one_line, plural


@dataclass(frozen=True)
class Source:
    location: str
    """A URL, or the top folder of a repository."""
    head: str | None
    """None when there are no commits."""
    warnings: tuple[str, ...] = ()


def inspect(repo: str) -> Source:
    if is_url(repo):
        return Source(repo, _remote_head(repo))
    top = _top(Path(repo))
    head = ask(top, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
    if ask(top, "config", "--get-regexp", r"^remote\..*\.promisor$", "true"):
        raise InputError(f"{top} is a partial clone, which lacks old files. Name a full clone or its URL with --repo.")
    warnings = [*_left_out(top), *(_unsupported(top) if head else ())]
    if not Path(repo).samefile(top):
        warnings.insert(
            0, f"{repo} is a folder of the repository {top}. The team gets all of it, and works at its top."
        )
    return Source(str(top), head, tuple(warnings))


def import_head(source: Source | None, repository: Path) -> str:
    """Make a bare repository whose main is the source's HEAD, or else an empty commit. Returns that commit."""
    head = source.head if source else None
    hashes = "sha256" if head and len(head) == 64 else "sha1"
    layout = ("--bare", "--template=", "--initial-branch=main", f"--object-format={hashes}")
    git(repository.parent, "init", *layout, repository)
    if source and head:
        try:
            # Unlike a local clone, a fetch shares no file with the source and takes no other branch along.
            git(repository, *FETCH, "--update-shallow", "--", source.location, "HEAD:refs/heads/main")
        except GitError as error:
            raise GitError(without_login(f"Cannot copy {source.location}: {error}")) from None
    else:
        nothing = git(repository, "hash-object", "-w", "-t", "tree", "/dev/null")
        root = git(repository, *IDENTITY, "commit-tree", "-m", "Start with no files", nothing)
        git(repository, "update-ref", "refs/heads/main", root)
    return git(repository, "rev-parse", "refs/heads/main")


def without_login(text: str) -> str:
    """A URL may carry a token, which must be neither shown nor stored."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1", text)


def _remote_head(url: str) -> str | None:
    try:
        listed = git(Path("/"), "ls-remote", "--", url)
    except GitError as error:
        raise InputError(without_login(f"Cannot reach the repository {url}: {error}")) from None
    head = re.search(r"^(\w+)\tHEAD$", listed, re.MULTILINE)
    if listed and not head:
        raise InputError(f"{without_login(url)} has no default branch. Clone it, and name the clone with --repo.")
    return head[1] if head else None


def _top(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(
            f"There is no repository at {path}. Name a folder or git URL, or leave repo out to start empty."
        )
    try:
        bare = git(path, "rev-parse", "--is-bare-repository") == "true"
        return Path(git(path, "rev-parse", "--absolute-git-dir" if bare else "--show-toplevel"))
    except GitError as error:
        if "not a git repository" in str(error):
            raise InputError(f"{path} is not a git repository. Run `git init` there and commit its files.") from None
        raise InputError(f"Cannot use the repository {path}: {error}") from None


def _left_out(top: Path) -> list[str]:
    status = ask(top, "-c", "core.quotePath=false", "status", "--porcelain", "--ignore-submodules=dirty") or ""
    # The config file does its job without being committed.
    paths = [one_line(line[3:]) for line in status.split("\n") if line and line != "?? agensh.toml"]
    if not paths:
        return []
    some = ", ".join(paths[:3]) + (f" and {plural(len(paths) - 3, 'other')}" if len(paths) > 3 else "")
    return [f"Uncommitted changes are left out: {some}. Commit what the team should see."]


def _unsupported(top: Path) -> list[str]:
    warnings = []
    if re.search(r"^160000 ", git(top, "ls-tree", "-r", "-d", "HEAD"), re.MULTILINE):
        warnings.append("Submodules are left empty in the workers' clones. Fetch them in setup if the work needs them.")
    if ask(top, "grep", "-l", "filter=lfs", "HEAD", "--", ":(glob)**/.gitattributes"):
        warnings.append("Files in Git LFS reach the workers as pointers, without their contents.")
    return warnings
