"""Keys, themes and the manual that lists them."""

from pathlib import Path

import pytest
from textual.color import Color

from agensh_core.errors import InputError
from agensh_tui import themes
from agensh_tui.keys import Keymap

MANUAL = Path(__file__).parents[2] / "docs" / "console.md"


def contrast(*colours):
    def luminance(colour):
        linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(colour).normalized)
        return sum(weight * channel for weight, channel in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_the_manual_lists_exactly_the_keys_that_are_bound():
    table = [
        f"| {group} | {' '.join(f'`{name}`' for name in names)} | {purpose} | `{key_id}` |"
        for group, key_id, names, purpose in Keymap().sheet()
    ]
    assert "\n".join(["|---|---|---|---|", *table, "", ""]) in MANUAL.read_text()


async def test_a_remapped_key_acts_and_shows_in_hints_and_help(home, stage, console):
    (home / "console.toml").write_text('[keys]\npause = "f5"\nwake = "p"\nproblems = "%"\n')
    async with console(stage) as user:
        await user.sees("f5 pause", "p wake")
        await user.press("p")
        await user.sees("Woke w1.")
        await user.press("f5")
        await user.sees("Paused w1.")
        await user.press("%")
        await user.sees("No worker has a problem.")
        await user.press("?")
        await user.sees("Keys", *(purpose for *_, purpose in Keymap().sheet()))
        assert "f5            Pause" in user.text


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("[keys\n", "line 1"),
        ('wake = "x"', r"one table, \[keys\]"),
        ('[keys]\nwaek = "f5"', 'Did you mean "wake"'),
        ('[keys]\nwake = "control-w"', "names no key"),
        ("[keys]\nwake = 3", "names no key"),
        ('[keys]\nwake = ""', "names no key"),
        ('[keys]\nwake = "p"', "both wake and pause"),
    ],
)
def test_a_bad_console_file_is_named_with_what_is_wrong(home, content, complaint):
    (home / "console.toml").write_text(content)
    with pytest.raises(InputError, match=rf"console\.toml: .*{complaint}"):
        Keymap.load()


@pytest.mark.parametrize("name", ["dark", "light", "high-contrast", "presentation"])
def test_all_text_in_a_shipped_theme_is_legible(name):
    c = themes.load()[name].colors
    for colour in (c.text, c.muted, c.accent, c.good, c.warn, c.bad, c.info, *c.workers):
        assert contrast(colour, c.background) >= 4.5
        assert contrast(colour, c.cursor) >= 4


async def test_a_users_theme_is_chosen_by_key_and_remembered(home, stage, console):
    (home / "themes").mkdir()
    (home / "themes" / "mine.toml").write_text('[colors]\ngood = "#123456"\n')
    themes.remember("presentation")
    async with console(stage) as user:
        await user.press("T")
        await user.until(lambda: "#123456" in user.app.export_screenshot())
    async with console(stage) as user:
        assert user.app.theme == "mine"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('[colors]\ngod = "red"', 'Did you mean "good"'),
        ('[colors]\ngood = "nice"', "nice"),
        ("dark = 3", "dark = true"),
    ],
)
def test_a_bad_theme_is_named_with_what_is_wrong(home, content, complaint):
    (home / "themes").mkdir()
    (home / "themes" / "mine.toml").write_text(content)
    with pytest.raises(InputError, match=rf"mine\.toml: .*{complaint}"):
        themes.load()


async def test_no_color_leaves_signs_for_state_focus_and_cursor(stage, console, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    stage.diagnose("w2")
    async with console(stage) as user:
        await user.sees("┏━ 1 Workers", "▌w1", "▲ stuck")
        styles = [s.style for strip in user.app.screen._compositor.render_strips() for s in strip if s.style]
        assert all(colour is None or colour.is_default for style in styles for colour in (style.color, style.bgcolor))
