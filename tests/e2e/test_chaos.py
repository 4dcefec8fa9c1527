"""Kills the hub, runners and harnesses at seeded random moments, and then audits the run.

It makes a few kills by default. For the long version: AGENSH_TEST_KILLS=200 pytest -s tests/e2e/test_chaos.py
"""

import asyncio
import itertools
import os
import random
import re
from collections import Counter, defaultdict
from contextlib import suppress

import psutil
import pytest

from agensh_core import events as ev
from agensh_core.team import commands as do
from tests.support.team import git

KILLS = int(os.environ.get("AGENSH_TEST_KILLS", 9))
SEED = int(os.environ.get("AGENSH_TEST_SEED", 1))
WORKERS = 4


class Busywork:
    """Writes, talks, pushes and merges, and notes what the hub acknowledged. It never tries anything twice."""

    def __init__(self):
        self.acknowledged = defaultdict(list)
        self.steps = 0
        self.enough = asyncio.Event()

    async def __call__(self, me):
        peer = f"w{int(me.id[1:]) % WORKERS + 1}"
        for number in itertools.count():
            if self.enough.is_set():
                return
            name = f"{me.id}-{number}"
            self.note("entry", name, "Wrote [", await me.team("board_write", kind="FACT", text=name))
            self.note("dm", (peer, f"dm-{name}."), "Sent", await me.team("chat_dm", to=peer, text=f"dm-{name}."))
            commit = f"git switch -qfC {me.id}/{number} origin/main && : > {name} && git add {name} && git commit -qm x"
            pushed = await me.shell(f"git fetch -q && {commit} && git push -q && echo PUSHED")
            self.note("push", name, "PUSHED", pushed)
            if opened := re.match(r"Opened #(\d+)", await me.team("pr_open", branch=f"{me.id}/{number}", title=name)):
                self.note(
                    "merge", name, f'#{opened[1]} "{name}" is merged', await me.team("pr_merge", number=int(opened[1]))
                )
            if number % 3 == 0:
                await me.end_turn()

    def note(self, kind, what, sign, result):
        self.steps += 1
        if result.startswith(sign):
            self.acknowledged[kind].append(what)


def kill_one(team, kind, chance):
    if kind == "hub":
        team.kill_hub()
        team.cli("resume")
        return True
    mark = {"runner": "agensh_core.runner", "harness": "-I"}[kind]
    with suppress(psutil.Error, IndexError):
        chance.choice([process for process in team.processes() if mark in process.cmdline()]).kill()
        return True
    return False


@pytest.mark.timeout(300 + 30 * KILLS)
def test_nothing_acknowledged_is_lost_or_doubled_and_no_process_is_left(start):
    work, chance, kills = Busywork(), random.Random(SEED), Counter()
    team = start(work, workers=WORKERS, budget="none", check_history=False)
    team.wait(lambda: len(team.model.players) == WORKERS)
    for kind in itertools.cycle(["harness", "runner", "hub"]):
        moment = work.steps + chance.randint(1, 12)
        team.wait(lambda at=moment: work.steps >= at)
        kills[kind] += kill_one(team, kind, chance)
        if failed := [worker.id for worker in team.state.workers.values() if worker.failure]:
            team.run.send(do.Restart(workers=failed))
        if kills.total() >= KILLS:
            break
    team.model.set(work.enough)
    status = team.wait_for_end()
    done = work.acknowledged
    print(f"\nkills: {dict(kills)}; acknowledged: { ({kind: len(names) for kind, names in done.items()}) }")

    assert (status.end_reason, team.processes()) == ("done", [])
    entries, messages = ([event.text for event in team.events(kind)] for kind in (ev.EntryWritten, ev.MessageSent))
    assert set(done["entry"]) <= set(entries)
    assert {text for _, text in done["dm"]} <= set(messages)
    assert max(Counter(entries + messages).values()) == 1

    for reader, text in done["dm"]:
        lines = [line for line in team.player(reader).heard.splitlines() if line.endswith(text)]
        assert lines, f"{reader} never heard {text}"
        assert len({line for line in lines if "seen this already" not in line}) <= 1

    repository = team.run.folder.repository
    git(repository, "fsck", "--strict")
    branches = git(repository, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
    assert {name.replace("-", "/") for name in done["push"]} <= set(branches)
    merges = team.events(ev.PrMerged)
    assert done["merge"]
    assert set(done["merge"]) <= set(git(repository, "ls-tree", "--name-only", "main").split())
    assert git(repository, "rev-list", "--first-parent", "--merges", "--reverse", "main").split() == [
        m.commit for m in merges
    ]
    assert max(Counter(merge.number for merge in merges).values()) == 1

    counted = [call for call in team.events(ev.ModelCalled) if not call.estimated and not call.fault]
    uncounted = sum(team.model.served.values(), ev.Tokens()).total - sum(call.tokens.total for call in counted)
    print(f"tokens counted: {sum(call.tokens.total for call in counted)}; served and not counted: {uncounted}")
    assert 0 <= uncounted <= kills["hub"] * WORKERS * max(call.tokens.total for call in counted)
