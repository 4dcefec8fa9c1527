"""Real harness processes, driven by the scripted model. Those from npm run wherever they are installed."""

import asyncio
from functools import partial
from pathlib import Path

import pytest

from agensh_core import events as ev
from agensh_core.config import Config
from agensh_core.runtimes.survey import survey
from tests.support.team import SYSTEM_PATH, git

CHECKOUT = Path(__file__).parents[2]
HARNESSES = [
    ("vibe", "chat"),
    ("fast-agent", "chat"),
    ("copilot", "chat"),
    ("claude", "messages"),
    ("codex", "responses"),
    ("opencode", "chat"),
]
each_harness = pytest.mark.parametrize(("harness", "api"), HARNESSES)
pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def prepare(prepare):
    """A real harness gets no route out wherever a sandbox starts."""
    contained = survey(Config(goal="Any"), {"PATH": SYSTEM_PATH}).problem is None
    return partial(prepare, sandbox=contained, network="offline")


def three_changes_to_one_file():
    """Each worker adds its name to the same new file from the same main, so two of them meet a conflict."""
    all_pushed, merging = asyncio.Barrier(3), asyncio.Lock()

    async def script(me):
        peer = f"w{int(me.id[1:]) % 3 + 1}"
        await me.team("board_write", kind="CLAIM", text=f"The line of {me.id}", paths=["CREW.txt"])
        await me.team("chat_dm", to=peer, text=f"{me.id} adds only its own line")
        await me.shell(f"git switch -qc {me.id}/crew && echo {me.id} > CREW.txt && git add CREW.txt")
        await me.shell("git commit -qm 'Sign the crew list' && git push -q")
        opened = await me.team("pr_open", branch=f"{me.id}/crew", title=f"Add {me.id}")
        number = int(opened.split("Opened #")[1].split()[0])
        await all_pushed.wait()
        async with merging:
            if "conflicts with main in CREW.txt" in await me.team("pr_merge", number=number):
                await me.shell("git fetch -q origin && git merge origin/main")
                await me.shell("grep '^w' CREW.txt | sort > both && mv both CREW.txt")
                await me.shell("git commit -qam 'Keep every line' && git push -q")
                assert "is merged" in await me.team("pr_merge", number=number)
        assert any("adds only its own line" in text for text in me.heard)

    return script


@each_harness
def test_three_workers_claim_talk_resolve_a_conflict_and_merge(prepare, tmp_path, harness, api):
    git(tmp_path, "-c", "safe.directory=*", "clone", "-q", CHECKOUT, "project")
    team = prepare(three_changes_to_one_file(), harness=harness, api=api, workers=3, repo=tmp_path / "project")

    team.launch("--headless")
    team.cli("export")

    assert git(team.repo, "show", "agensh/test:CREW.txt").split() == ["w1", "w2", "w3"]
    assert git(team.repo, "diff", "--name-only", "HEAD", "agensh/test") == "CREW.txt"
    assert len(team.events(ev.PrConflicted)) == 2
    status = team.run.status()
    assert status.end_reason == "done"
    if None not in team.model.served:  # A title request that names no worker can be matched only in the total.
        assert {worker.id: worker.tokens for worker in status.workers} == team.model.served
    assert status.tokens == sum(team.model.served.values(), ev.Tokens())
    assert not team.events(ev.Diagnosed)
    assert team.processes() == []


@pytest.mark.parametrize(("harness", "api"), [*HARNESSES, ("vibe", "responses"), ("vibe", "messages")])
def test_a_dm_reaches_a_worker_that_runs_only_shell_commands_and_survives_a_hub_crash(start, harness, api):
    team = start(harness=harness, api=api)
    (w1,) = team.players
    w1.shell("true")
    team.cli("say", "Prefer the standard library", "--to", "w1")

    assert "Prefer the standard library" in w1.shell("true")
    w1.end_turn()
    waiting = w1.begin("hang")
    team.kill_hub()
    team.cli("resume")
    waiting()
    w1.shell("true")

    # The model server has also checked that each request's history extends the one before.
    assert str(team.model.requests["w1"][-1]).count("Prefer the standard library") == 1
    assert [ready.fresh for ready in team.events(ev.WorkerReady)] == [True, False]


@each_harness
def test_pause_a_hung_stream_and_a_wrap_up_are_all_survived(start, harness, api):
    team = start(harness=harness, api=api, schedule={"patience": "3s"})
    (w1,) = team.players

    running = w1.begin("shell", "touch started && tail -f /dev/null")
    team.wait((team.run.folder.workplace("w1") / "repo/started").exists)
    team.cli("pause")
    requests = len(team.model.requests["w1"])
    team.wait_for(ev.TurnEnded, cancelled=True)
    assert len(team.model.requests["w1"]) == requests
    team.cli("resume")
    assert "Your last turn was interrupted" in running()

    hung = w1.begin("hang")
    team.wait(lambda: team.worker("w1").reason == "the model's reply has stalled")
    team.cli("wake")
    assert "You were woken" in hung()

    team.cli("wrap-up")
    assert "Start no new features" in w1.shell("true")
    team.cli("wrap-up", "--cancel")
    assert "called off" in w1.shell("true")
    assert "is merged" in w1.team("pr_merge", number=w1.propose("late", {"late.txt": "work"}))
