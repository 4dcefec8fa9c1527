from contextlib import suppress

import psutil

from agensh_core.forge.packer import Packer
from agensh_core.forge.repository import Repository
from tests.support.team import git, make_repo, wait_until


def loose(path):
    return [file for file in (*path.glob("objects/??/[0-9a-f]*"), *path.glob("refs/**/*")) if file.is_file()]


async def test_packing_keeps_every_ref_and_also_what_no_ref_points_to(tmp_path):
    path = make_repo(tmp_path, {"a.txt": "a"}) / ".git"
    packer, dropped = Packer(Repository(path)), []
    for number in range(3):  # The later rounds roll packs up.
        git(tmp_path, "branch", f"w1/{number}")
        dropped.append(git(tmp_path, "commit-tree", "-m", f"On no branch {number}", "HEAD^{tree}"))
        refs = git(tmp_path, "for-each-ref")
        await packer.pack()
        assert (loose(path), git(tmp_path, "for-each-ref")) == ([], refs)
    assert [git(tmp_path, "cat-file", "-t", commit) for commit in dropped] == ["commit"] * 3


async def test_packing_removes_no_folder_that_another_git_may_be_about_to_write_to(tmp_path, capfd):
    path = make_repo(tmp_path, {"a.txt": "a"}) / ".git"
    await Packer(Repository(path)).pack()
    assert len(list(path.glob("objects/??"))) == 256
    git(tmp_path, "fsck")
    assert capfd.readouterr().err == ""


async def test_what_a_power_cut_leaves_of_a_packing_is_reported_and_then_cleared(tmp_path, caplog):
    path = make_repo(tmp_path, {"a.txt": "a"}) / ".git"
    (path / "objects/info/commit-graphs").mkdir(parents=True)
    (path / "objects/info/commit-graphs/commit-graph-chain.lock").touch()
    (path / "packed-refs.new").touch()
    repository = Repository(path)
    await Packer(repository).pack()
    assert "git pack-refs failed" in caplog.text
    assert "git commit-graph failed" in caplog.text

    caplog.clear()
    repository.drop_stale_locks()
    await Packer(repository).pack()
    assert (caplog.text, loose(path)) == ("", [])


async def test_a_shallow_repository_is_packed_too(tmp_path, caplog):
    git(make_repo(source := tmp_path / "source", {"a.txt": "a"}), "commit", "--allow-empty", "-qm", "Second")
    git(tmp_path, "clone", "-q", "--bare", "--depth=1", source.as_uri(), path := tmp_path / "repo.git")
    git(path, "branch", "w1/work", git(path, "commit-tree", "-m", "Third", "-p", "HEAD", "HEAD^{tree}"))
    await Packer(Repository(path)).pack()
    assert (caplog.text, loose(path)) == ("", [])
    assert git(path, "log", "--format=%s", "w1/work").split() == ["Third", "Second"]


async def test_leaving_a_git_ends_its_children_too(tmp_path):
    repository = Repository(make_repo(tmp_path, {"a.txt": "a"}) / ".git")
    async with repository.process("-c", "alias.slow=!sleep 3600 & echo $!; wait", "slow") as process:
        child = psutil.Process(int(await process.stdout.readline()))
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE)
