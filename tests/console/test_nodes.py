"""A cluster's nodes in the worker pane."""

import re

from agensh_core import events as ev


async def test_workers_show_their_node_and_can_be_ordered_and_filtered_by_it(new_stage, console):
    stage = await new_stage(runtime="ray")
    places = {"w1": "10.0.0.10", "w2": "10.0.0.9", "w3": "10.0.0.10", "w4": "10.0.0.9"}
    stage.record(*(ev.WorkerReady(worker=name, session="s", fresh=False, node=node) for name, node in places.items()))

    async with console(stage) as user:

        def shown():
            return re.findall(r"(w\d) +10\.0\.0\.", user.text)

        await user.until(lambda: shown() == ["w1", "w2", "w3", "w4"])
        await user.press("o")
        await user.until(lambda: shown() == ["w2", "w4", "w1", "w3"])
        await user.press("/")
        await user.enter("0.0.10")
        await user.until(lambda: shown() == ["w1", "w3"])
