"""Branches, pull requests and merges, as workers meet them."""

from agensh_core import events as ev
from agensh_core.forge.packer import PUSHES_PER_PACKING
from tests.support.team import git


def test_a_claim_becomes_a_merge_that_ends_it_and_is_exported(start):
    team = start()
    (w1,) = team.players
    before = git(team.repo, "for-each-ref")
    assert w1.prompt.startswith("You are w1")
    assert "w1/work" in w1.shell("git branch --show-current")

    assert "Claimed [1]" in w1.team("board_write", kind="CLAIM", text="notes", paths=["notes.txt"])
    number = w1.propose("notes", {"notes.txt": "one"})
    assert '#1 "notes" is merged' in w1.team("pr_merge", number=number)
    assert team.run.status().claims == ()
    w1.finish()

    assert team.wait_for_end().end_reason == "done"
    assert git(team.repo, "for-each-ref") == before
    team.cli("export")
    assert git(team.repo, "show", "agensh/test:notes.txt") == "one"
    assert team.processes() == []


def test_a_worker_pushes_only_its_own_branches(start):
    team = start(workers=2)
    w1, w2 = team.players
    theirs = w2.push("topic", {"a.txt": "a"})
    w1.shell("git commit -q --allow-empty -m sneaky")
    main = team.state.main

    for target in ("HEAD:main", f"+HEAD:{theirs}", f":{theirs}", "HEAD:refs/tags/v1", "HEAD:refs/heads/w11/x"):
        assert "you may push only branches named w1/" in w1.shell(f"git push origin {target}")

    assert git(team.run.folder.repository, "rev-parse", "main") == main
    assert w1.shell(f"git fetch -q && git show origin/{theirs}:a.txt").strip() == "a"


def test_a_clone_that_is_behind_pushes_only_what_is_new_and_many_pushes_are_packed(start):
    team = start(workers=2, files={f"file{number}": str(number) for number in range(20)})
    w1, w2 = team.players
    w1.team("pr_merge", number=w1.propose("a", {"a.txt": "a"}))
    assert "Total 1 " in w2.shell("git commit -q --allow-empty -m one && git push --progress")

    w2.shell(f"for n in $(seq {PUSHES_PER_PACKING}); do git push -q origin HEAD:refs/heads/w2/copy$n; done")
    team.wait(lambda: not (team.run.folder.repository / "refs/heads/w1/a").exists())
    assert len(team.state.workers["w2"].branches) == PUSHES_PER_PACKING + 1
    assert "is merged" in w2.team("pr_merge", number=w2.propose("b", {"b.txt": "b"}))


def test_a_conflict_names_its_files_and_the_way_out_works(start):
    team = start(workers=2)
    w1, w2 = team.players
    first, second = w1.propose("a", {"README.md": "from w1"}), w2.propose("b", {"README.md": "from w2"})
    w1.team("pr_merge", number=first)

    refusal = w2.team("pr_merge", number=second)
    assert refusal.startswith("error: ")
    assert "conflicts with main in README.md" in refusal
    assert team.run.status().prs[1].status == "conflict"

    assert "CONFLICT" in w2.shell(refusal.split("`")[1])
    w2.shell("echo both > README.md && git commit -qam Resolve && git push -q")
    assert team.run.status().prs[1].status == "ready"
    assert "is merged" in w2.team("pr_merge", number=second)
    assert team.show("main:README.md") == "both"


def test_a_peer_reviews_and_repairs_a_pr_and_its_author_hears_of_each_step(start):
    team = start(workers=2)
    w1, w2 = team.players
    w1.team("board_write", kind="CLAIM", text="parser")
    number = w1.propose("parser", {"parser.py": "broken"}, body="Reads rows")

    view = w2.team("pr_view", number=number)
    assert "Reads rows" in view
    assert "+broken" in view
    w2.team("pr_review", number=number, verdict="request_changes", body="Fails on an empty file")
    assert "w2 requested changes on #1" in w1.team("pr_list")
    assert "only comment on your own PR" in w1.team("pr_review", number=number, verdict="approve")

    repair = w2.propose("repair", {"parser.py": "mended"}, replaces=number)
    w2.team("pr_merge", number=repair)
    assert "was closed: replaced by #2" in w1.team("pr_list")
    assert [pr.state for pr in team.run.status().prs] == ["closed", "merged"]
    assert team.run.status().claims == ()


def test_opening_a_pr_says_what_is_missing(start):
    (w1,) = start().players
    assert "Push it first" in w1.team("pr_open", branch="w1/nothing", title="x")
    w1.shell("git push -q")
    assert "no commit that main lacks" in w1.team("pr_open", branch="w1/work", title="x")
    assert "a branch of your own" in w1.team("pr_open", branch="main", title="x")
    assert "There is no PR #7" in w1.team("pr_merge", number=7)


def test_two_prs_that_pass_alone_and_fail_together_cannot_both_land(start):
    team = start(workers=2, check="if [ -e a ] && [ -e b ]; then echo a and b clash; exit 1; fi")
    w1, w2 = team.players
    first, second = w1.propose("a", {"a": "1"}), w2.propose("b", {"b": "1"})

    w1.team("pr_merge", number=first)
    w2.team("pr_merge", number=second)
    team.wait_for(ev.PrFailed, number=second)
    w2.shell("true")

    assert "a and b clash" in w2.heard
    assert [(pr.state, pr.status) for pr in team.run.status().prs] == [("merged", None), ("open", "failed")]
    assert git(team.run.folder.repository, "ls-tree", "--name-only", "main").split() == ["README.md", "a"]


def test_a_red_project_is_refused_before_anything_is_spent(prepare):
    team = prepare(check="echo 3 tests are broken; false")
    assert "3 tests are broken" in team.launch("--headless", code=1)
    assert not team.model.requests


def test_work_lands_on_a_red_main_until_it_first_turns_green(start):
    team = start(check="test -e fixed && ! test -e bad", allow_red=True)
    (w1,) = team.players
    for topic in ("unrelated", "fixed", "bad"):
        w1.team("pr_merge", number=w1.propose(topic, {topic: "1"}))
        team.wait(lambda: not team.state.queue)

    assert [merge.passed for merge in team.events(ev.PrMerged)] == [False, True]
    assert team.run.status().prs[2].status == "failed"


def test_approvals_and_protected_paths_hold_a_pr(start):
    team = start(workers=2, merge={"approvals": 1, "protected": ["tests/"]})
    w1, w2 = team.players
    number = w1.propose("weaken", {"tests/test_all.py": "pass"})

    assert "needs 1 more approval" in w1.team("pr_merge", number=number)
    w2.team("pr_review", number=number, verdict="approve")
    assert "waits for the operator, because it changes protected tests/test_all.py" in w1.team(
        "pr_merge", number=number
    )

    team.cli("pr", "merge", number)
    assert team.wait_for(ev.PrMerged).actor == "operator"


def test_a_copied_file_is_in_the_clone_and_never_in_git(prepare):
    team = prepare(copy=[".env.test"], setup="cat .env.test >> $HOME/setup.log")
    (team.repo / ".env.test").write_text("PASSWORD=1\n")
    team.launch()
    (w1,) = team.players

    assert "PASSWORD=1" in w1.shell("cat $HOME/setup.log")
    w1.team("pr_merge", number=w1.propose("fine", {"a": "1"}))
    w1.shell("git switch -qc w1/leak && git add -f .env.test && git commit -qm Leak && git push -q")
    w1.team("pr_open", branch="w1/leak", title="Leak")

    assert "must stay out of git" in w1.team("pr_merge", number=2)
    assert team.show("main:").split()[2:] == ["README.md", "a"]
