from collections import Counter
from itertools import pairwise

import pytest

from agensh_core import events as ev
from tests.team.world import World


def idle_team(**settings):
    world = World(**settings)
    world.run_for(10)
    world.events.clear()
    return world


def turns_taken(world):
    return Counter(turn.worker for turn in world.seen(ev.TurnStarted))


def test_an_idle_team_of_32_takes_at_most_4_turns_each_in_an_hour():
    world = World(workers=32)
    world.run_for(3600)
    assert set(turns_taken(world).values()) == {4}
    assert [turn.cause for turn in world.seen(ev.TurnStarted, worker="w1")] == ["start", "nudge", "idle", "idle"]


def test_a_burst_of_posts_makes_one_turn_for_one_idle_worker():
    world = idle_team(workers=8)
    for number in range(20):
        world.say("w1", f"Finding {number}")
    world.run_for(60)
    assert turns_taken(world).total() == 1


def test_with_delivery_all_a_burst_of_posts_makes_one_turn_for_everyone():
    world = idle_team(workers=8, delivery="all")
    for number in range(20):
        world.say("w1", f"Finding {number}")
    world.run_for(60)
    assert turns_taken(world) == {f"w{number}": 1 for number in range(2, 9)}


def test_the_operators_post_wakes_everyone():
    world = idle_team(workers=4)
    world.say("operator", "Thanks")
    world.run_for(60)
    assert turns_taken(world).total() == 4


@pytest.mark.parametrize("text", ["Thanks!", "ok, got it", "Thank you w1 👍", "👍"])
def test_an_acknowledgement_wakes_nobody_and_still_arrives(text):
    world = idle_team()
    world.say("w2", text, to="w1")
    world.run_for(60)
    assert not turns_taken(world)
    assert len(world.state.workers["w1"].inbox) == 1


@pytest.mark.parametrize("to", [{"w1": "w2", "w2": "w1"}, {}])
def test_workers_who_answer_every_message_start_no_endless_chain(to):
    world = idle_team()
    world.say("w1", "Which parser do we use?", to.get("w1"))
    world.run_for(300, lambda worker, _: world.say(worker, "A reply that is no mere thanks", to.get(worker)))
    assert 1 <= turns_taken(world).total() <= 3


def test_failed_turns_are_retried_with_growing_delays():
    world = World(workers=1)
    world.spend("w1", 0.01)
    world.run_for(700, lambda worker, _: ev.TurnEnded(worker=worker, error="HTTP 500"))
    starts = [turn.clock for turn in world.seen(ev.TurnStarted)]
    assert [later - earlier for earlier, later in pairwise(starts)] == [
        2,
        4,
        8,
        16,
        32,
        64,
        128,
        256,
    ]


def test_a_done_worker_whose_turn_is_cut_short_finishes_it_before_the_run_ends():
    world = idle_team(workers=1)
    world.record(ev.TurnStarted(worker="w1", cause="wake"), ev.WorkerDone(worker="w1", reason="All landed"))
    world.record(ev.TurnEnded(worker="w1"), ev.TurnStarted(worker="w1", cause="news"))
    world.record(ev.TurnEnded(worker="w1", cancelled=True))
    world.run_for(10)
    assert world.seen(ev.TurnStarted)[-1].cause == "resume"
    assert world.state.ending.reason == "done"


def test_a_worker_that_only_ever_writes_entries_slows_down():
    world = World(workers=1)
    world.run_for(3600, lambda worker, _: world.write(worker, "OBSERVED", "Still waiting") and None)
    assert turns_taken(world)["w1"] < 25


def test_a_session_that_kills_its_harness_is_given_up_for_a_fresh_one():
    world = idle_team(workers=1)
    for life in range(2, 5):
        assert world.state.workers["w1"].session
        world.record(ev.WorkerStarted(worker="w1", life=life), ev.WorkerExited(worker="w1", error="It died loading"))
    assert world.state.workers["w1"].session is None
