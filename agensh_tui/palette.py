"""Offers every key of the screen below in the command palette, and the workers' ones for the whole team too."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from agensh_tui import keys
from agensh_tui.controls import Target
from agensh_tui.screens.deck import Deck


class Commands(Provider):
    async def discover(self) -> Hits:
        for title, key, run in self._commands():
            yield DiscoveryHit(_entry(Content(title), key), run, text=title)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for title, key, run in self._commands():
            if score := matcher.match(title):
                yield Hit(score, _entry(Content(title), key), run, text=title)

    def _commands(self) -> Iterator[tuple[str, str, Callable[[], object]]]:
        if not isinstance(deck := self.screen, Deck):
            return
        target, everyone = deck.target, Target(tuple(deck.lens.source.state.workers))
        for key in sorted(keys.KEYS.values(), key=lambda key: key.group not in keys.STEERING):
            name, press = deck.lens.keys.names(key.id)[0], partial(deck.app.run_action, key.action, deck)
            if key.group == "Workers":
                if not deck.controls.refusal(key.id, target):
                    yield f"{key.help}: {target.names}", name, press
                if not deck.controls.refusal(key.id, everyone):
                    yield f"{key.help}: all workers", "", partial(deck.controls.perform, key.id, everyone)
            elif key.id in ("mark", "mark_all") and not deck.is_home:
                continue
            elif key.group == "Look" or (key.group != "Move" and not deck.controls.refusal(key.id, target)):
                yield key.help, name, press
        for theme in deck.app.palettes:
            yield f"Use the theme {theme}", "", partial(deck.app.choose_theme, theme)


def _entry(title: Content, key: str) -> Content:
    return Content.assemble((key.ljust(8), "bold $primary"), title)
