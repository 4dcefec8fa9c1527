"""Renders the templates in `prompts/`, or the user's own in their place."""

import shlex
from collections.abc import Sequence

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError

from agensh_core.assets import asset_folder
from agensh_core.errors import InputError
from agensh_core.team import news
from agensh_core.text import did_you_mean, one_line, plural, span


class Prompts:
    def __init__(self, overrides: str | None = None) -> None:
        """A user's template can include or extend the shipped one as `shipped/NAME`."""
        shipped, own = (
            FileSystemLoader(asset_folder("prompts")),
            FileSystemLoader([overrides] if overrides else [], "utf-8-sig"),
        )
        self._templates = Environment(
            loader=ChoiceLoader([own, shipped, PrefixLoader({"shipped": shipped})]),
            undefined=StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        self._templates.filters.update(
            span=span,
            plural=plural,
            shell=shlex.quote,
            names=_names,
            quoted=news.quoted,
            listed=news.listed,
            headline=news.headline,
        )
        known = shipped.list_templates()
        for name in (name for name in own.list_templates() if name.endswith(".md")):
            if name not in known:
                hint = did_you_mean(name, known) or f" The prompts are {', '.join(known)}."
                raise InputError(f"{overrides}/{name} replaces no prompt.{hint}")
            try:
                self._templates.get_template(name)
            except TemplateSyntaxError as error:
                raise InputError(f"{error.filename}, line {error.lineno}: {error.message}") from error
            except UnicodeDecodeError as error:
                raise InputError(f"{overrides}/{name} is not UTF-8. Save it as that.") from error

    def render(self, name: str, **values: object) -> str:
        return self._templates.get_template(f"{name}.md").render(values).strip()


def _names(files: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(one_line(name, 200) for name in files[:most])
    return shown if len(files) <= most else f"{shown} and {len(files) - most} more"
