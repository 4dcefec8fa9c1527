import itertools
import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.harnesses import require_harness
from tests.support.model_server import ScriptedModel
from tests.support.team import Team, by_hand

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def prepare(tmp_path):
    """Makes a team that is configured and not started. By default the test plays the model by hand."""
    numbers = itertools.count()
    with ExitStack() as stack:

        def make(scripts=by_hand, *, env=None, check_history=True, **config):
            model = stack.enter_context(ScriptedModel(scripts, check_history=check_history))
            team = Team(tmp_path / f"team{next(numbers)}", model)
            stack.callback(team.close)
            if (harness := config.get("harness")) and config.get("runtime") != "compose":
                team.env["PATH"] += f"{os.pathsep}{require_harness(harness)}"
            team.env |= env or {}
            return team.configure(**config, env=list(env or ()))

        yield make


@pytest.fixture
def start(prepare):
    """Starts a team, and returns once its hub is up."""

    def make(*args, **config):
        team = prepare(*args, **config)
        team.launch()
        return team

    return make
