"""The way from a node to the hub, and what is checked before Ray is loaded. No test here runs Ray."""

import asyncio
import socket
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from agensh_core.config import Config
from agensh_core.errors import AgenshError, InputError
from agensh_core.runtimes.ray.gate import open_gate
from agensh_core.runtimes.ray.node import Briefing, check_way
from agensh_core.runtimes.ray.relay import Way
from agensh_core.runtimes.ray.survey import require_extra


@pytest.fixture
async def door():
    """It greets whoever comes."""

    def greet(_, writer):
        writer.write(b"the door")
        writer.close()

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        async with await asyncio.start_unix_server(greet, path := Path(folder, "hub.sock")):
            yield path


async def test_a_node_reaches_the_door_only_through_the_certificate_that_it_was_given(door, tmp_path):
    async with (
        open_gate(door, "127.0.0.1", None, tmp_path / "ours") as way,
        open_gate(door, "127.0.0.1", None, tmp_path / "theirs") as other,
    ):
        reader, writer = await way.dialler()()
        assert await reader.read() == b"the door"
        writer.close()
        with pytest.raises(AgenshError, match="is not this run's hub"):
            await check_way(replace(way, port=other.port))

    assert list(tmp_path.iterdir()) == []
    with pytest.raises(AgenshError, match="cannot reach the hub"):
        await check_way(way)


async def test_a_port_that_is_taken_names_the_settings(door, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(AgenshError, match=r"ray\.hub_port"):
        await open_gate(door, "127.0.0.1", taken.getsockname()[1], tmp_path / "key").__aenter__()


def test_a_node_is_told_nothing_of_the_provider(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENSH_HOME", str(tmp_path))
    provider = {"base_url": "https://private.example", "headers": {"X-Key": "private"}}
    config = Config(goal="private", provider=provider, groups=[{"harness_command": ["agent"], "provider": provider}])

    briefing = Briefing.of("run", config, Way("hub", 1, ""))

    assert "private" not in repr(briefing)
    assert briefing.programs == {"git", "agent"}


def test_a_cluster_that_does_not_answer_is_refused_before_a_run_is_made(prepare):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        team = prepare(runtime="ray", ray={"address": address})

        assert f"No Ray cluster answers at {address}" in team.launch(code=2)
    assert not team.run.folder.path.exists()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)

    with pytest.raises(InputError, match=r"needs the extra .*\[ray\]"):
        require_extra()
