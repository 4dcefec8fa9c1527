"""A worker's clone follows it from one machine to another, by the hub's own script and a bare repository."""

import shutil
import subprocess
from pathlib import Path
from secrets import token_hex

import pytest

from agensh_core.harness import clone
from tests.support.team import SYSTEM_PATH, git, make_repo

SCRIPT = Path(clone.__file__).with_suffix(".sh")
LOOK = (
    "git symbolic-ref -q HEAD; git rev-parse HEAD; git show-ref --heads; git status --short; git stash list; cat *.txt"
)


class Machine:
    def __init__(self, folder, hub):
        folder.mkdir()
        self.folder, self.hub = folder, hub

    def sh(self, command, code=0):
        env = {"PATH": SYSTEM_PATH, "NAME": "w1", "EMAIL": "w1@example.invalid", "ORIGIN": str(self.hub), "PRIVATE": ""}
        env |= {"TOKEN": token_hex(), "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["sh", "-c", command], cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    def do(self, action, code=0):
        return self.sh(f"sh {SCRIPT} {action}", code)

    def live(self, command):
        self.do("open")
        self.sh(command)
        self.do("save")


@pytest.fixture
def hub(tmp_path):
    project = make_repo(tmp_path / "project", {"old.txt": "old\n", "doomed.txt": "doomed\n"})
    git(project, "branch", "-m", "main")
    git(tmp_path, "clone", "-q", "--bare", project, "hub.git")
    return tmp_path / "hub.git"


@pytest.fixture
def here(tmp_path, hub):
    return Machine(tmp_path / "here", hub)


@pytest.fixture
def there(tmp_path, hub):
    return Machine(tmp_path / "there", hub)


@pytest.mark.parametrize("switch", ["-c w1/topic", "--detach"])
def test_a_new_clone_has_the_branches_stashes_and_dirty_files_of_the_last_checkpoint(here, there, switch):
    here.live(f"""set -e
        git switch -qc side; echo side > side.txt; git add .; git commit -qm Side; git switch -q w1/work
        for n in 1 2; do echo $n > old.txt; git stash -q -m "idea $n"; done
        git switch -q {switch}; echo topic > topic.txt; git add .; git commit -qm Topic
        echo changed > old.txt; echo new > new.txt; rm doomed.txt""")

    there.do("open")

    assert there.sh(LOOK) == here.sh(LOOK)
    assert " D doomed.txt\n M old.txt\n?? new.txt" in there.sh(LOOK)


def test_a_stale_clone_cannot_save_and_catches_up_when_it_is_opened(here, there, hub):
    here.live("git branch dropped && echo first > note.txt")
    here.sh("echo unsaved > lost.txt")
    there.live("git branch -qD dropped && git branch added && echo second > note.txt")
    newer = git(hub, "for-each-ref")

    assert "a newer checkpoint" in here.do("save", code=1)
    assert git(hub, "for-each-ref") == newer

    here.live("true")
    assert here.sh(LOOK) == there.sh(LOOK)
    assert here.sh("git show refs/superseded:lost.txt") == "unsaved\n"


def test_an_empty_clone_cannot_save(here, there, hub):
    here.live("echo first > note.txt")
    saved = git(hub, "for-each-ref")
    there.sh(f"git clone -q {hub} .")

    there.do("save", code=1)

    assert git(hub, "for-each-ref") == saved


def test_a_clone_keeps_its_newer_work_although_the_answer_to_its_last_push_was_lost(here, hub):
    here.live("echo first > note.txt")
    here.sh("echo > .git/agensh-checkpoint && echo second > note.txt")

    here.live("true")

    assert git(hub, "show", "refs/saved/w1/worktree:note.txt") == "second"


def test_a_branch_can_give_way_to_one_beneath_its_name(here, hub):
    here.live("git branch a")
    here.live("git branch -qD a && git branch a/b")

    assert "refs/saved/w1/heads/a/b" in git(hub, "for-each-ref")


def test_files_that_lost_their_history_get_it_back_and_replace_nothing(here, hub):
    here.live("git switch -qc w1/topic && git commit -qm Topic --allow-empty && echo first > note.txt")
    shutil.rmtree(here.folder / ".git")
    here.sh("echo second > note.txt")

    here.live("true")

    assert here.sh("git log -1 --format=%s; git status --short; cat note.txt") == "Topic\n?? note.txt\nsecond\n"
    earlier = git(hub, "for-each-ref", "--format=%(refname)", "refs/saved/w1/heads/w1/earlier-*")
    assert git(hub, "show", f"{earlier}:note.txt") == "first"
