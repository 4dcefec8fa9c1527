"""Real runs beside a real Gitea."""

from agensh_core import events as ev
from tests.support.gitea import assert_mirrors


def catch_up(team):
    seq = team.state.seq
    team.wait(lambda: team.run.folder.mirrored("gitea") >= seq)


def test_a_run_is_mirrored_under_its_authors(gitea, bridged):
    team, repo = bridged(workers=2, check="if [ -e bad ]; then echo bad is here; exit 1; fi")
    w1, w2 = team.players
    first, second = w1.propose("a", {"README.md": "from w1"}), w2.propose("b", {"README.md": "from w2"})
    w2.team("pr_review", number=first, verdict="approve")
    w1.team("pr_merge", number=first)
    team.wait_for(ev.PrMerged)
    w2.team("pr_merge", number=second)
    w1.team("pr_merge", number=w1.propose("c", {"bad": "1"}))
    team.wait_for(ev.PrFailed)
    team.cli("pr", "close", 3)
    w2.shell("echo draft > draft.txt")
    team.cli("stop")
    team.wait_for_end()

    assert_mirrors(gitea.url, gitea.token, team.run)
    assert team.state.warnings == []
    assert "README.md" in gitea.get(f"{repo}/issues/2/comments")[0]["body"]
    assert "bad is here" in gitea.get(f"{repo}/issues/3/comments")[0]["body"]
    assert gitea.get(f"{repo}/branches/w2/unfinished")
    pushes = [a for a in gitea.every(f"{repo}/activities/feeds") if a["op_type"] == "commit_repo"]
    pushers = {(push["ref_name"].split("/")[2], push["act_user"]["full_name"]) for push in pushes}
    assert pushers == {("main", "hub"), ("w1", "w1"), ("w2", "w2")}
    assert gitea.token not in team.log + team.explain()
