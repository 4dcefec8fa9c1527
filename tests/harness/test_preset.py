"""Presets are read from TOML files, and a bad one is refused in one line."""

import subprocess
import sys

import pytest

from agensh_core.errors import InputError
from agensh_core.harness.preset import load_presets


def test_six_presets_ship_and_each_says_how_to_install_it():
    presets = load_presets(None)
    assert list(presets) == ["claude", "codex", "copilot", "fast-agent", "opencode", "vibe"]
    assert all(preset.install for preset in presets.values())


def test_a_users_file_adds_a_preset_or_replaces_one_whole(tmp_path):
    (tmp_path / "mine.toml").write_text('command = ["mine", "--acp"]')
    (tmp_path / "vibe.toml").write_text('command = ["my-vibe"]')
    presets = load_presets(tmp_path)
    assert presets["mine"].command == ("mine", "--acp")
    assert (presets["vibe"].program, presets["vibe"].env) == ("my-vibe", {})


def test_the_users_folder_need_not_exist(tmp_path):
    assert load_presets(tmp_path / "absent") == load_presets(None)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"command = [", "Invalid value"),
        (b"\xff", "utf-8"),
        (b"", "command: Field required"),
        (b'command = ["a"]\ncomand = 1', "comand: no such key"),
        (b'command = ["a"]\napis = ["gemini"]', "apis.0"),
        (b'command = ["a"]\nkey.files."../x" = ""', "inside the worker's home"),
        (b'command = ["a"]\nkey.files."/x" = ""', "inside the worker's home"),
        (b'command = ["a"]\nlogin.files.x = ""', "login.files: no such key"),
    ],
)
def test_a_bad_preset_is_refused_in_one_line_that_names_its_file(tmp_path, content, complaint):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"^[^\n]*bad\.toml: [^\n]*{complaint}[^\n]*$"):
        load_presets(tmp_path)


def test_choosing_a_harness_imports_no_heavy_library():
    code = "import sys, agensh_core.harness.resolve; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"acp", "aiohttp", "mcp"} & set(modules)
