"""Makes and clears the folders that a runner writes in. Nothing in them is trusted, and no link is followed."""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def create(workplace: Path, seed: Path | None, user_home: Path) -> None:
    """Make a workplace in one step, with a copy of `seed` as its HOME. The hub never writes in it again."""
    workplace.parent.mkdir(mode=0o700, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=workplace.parent))
    try:
        (draft / "repo").mkdir()
        if seed and not seed.is_symlink() and seed.is_dir():
            _copy(seed, draft / "home", moved=(seed, workplace / "home"))
        else:
            _furnish(draft / "home", user_home)
        draft.rename(workplace)
    finally:
        remove(draft)


def remove(folder: Path) -> None:
    """Delete what can be deleted. Some tools, such as Go, leave read-only folders."""
    with suppress(OSError):
        folder.chmod(stat.S_IRWXU)
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def _furnish(home: Path, user_home: Path) -> None:
    """Lead tools to what the user installed, where no variable can."""
    home.mkdir()
    # PYTHONUSERBASE would do this too, but then the worker's own `pip install --user` had nowhere to write.
    for packages in user_home.glob(".local/lib/python*/site-packages"):
        (own := home / packages.relative_to(user_home)).mkdir(parents=True)
        (own / "user.pth").write_text(f"import site; site.addsitedir({str(packages)!a})\n")
    with suppress(OSError):
        shutil.copyfile(user_home / ".tool-versions", home / ".tool-versions")


def _copy(source: Path, copy: Path, moved: tuple[Path, Path]) -> None:
    """Real copies, since a hard link would let one worker rewrite another's packages.

    It is only a cache, so what cannot be read is left out, as are sockets and pipes.
    """
    copy.mkdir()
    with suppress(PermissionError), os.scandir(source) as entries:
        for entry in entries:
            path, twin = Path(entry), copy / entry.name
            if entry.is_symlink():
                target, (old, new) = path.readlink(), moved
                twin.symlink_to(new / target.relative_to(old) if target.is_relative_to(old) else target)
            elif entry.is_dir():
                _copy(path, twin, moved)
            elif entry.is_file():
                with suppress(PermissionError):
                    shutil.copy2(path, twin)
