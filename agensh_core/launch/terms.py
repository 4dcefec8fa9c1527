"""Words what a person agrees to by starting a run: who works, who pays, and how much."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from agensh_core.config import Config, Group
from agensh_core.harness.preset import Preset
from agensh_core.launch.source import without_login
from agensh_core.text import compact, dollars, one_line, plural, span


def terms(config: Config) -> list[tuple[str, str]]:
    groups, alone = config.groups or (config,), ", as the baseline, with no team tools" * config.baseline
    lines = [
        ("Goal", one_line(config.goal, 200)),
        ("Repository", without_login(config.repo) if config.repo else "none: the team starts empty (see --repo)"),
        ("Workers", ", ".join(f"{group.workers} × {_harness(group)}" for group in groups) + alone),
        *([("Containers", config.image)] if config.runtime == "compose" else []),
        *([("Cluster", f"{config.ray.address}, {config.workers_per_node} a node")] if config.runtime == "ray" else []),
        ("Model", _each(group.model or "the harness's own choice" for group in groups)),
        ("Who pays", _each(_payer(group, config) for group in groups)),
        *([("Setup", config.setup)] if config.setup else []),
        ("Check", config.check or "none: every merge lands"),
        *([("Score", f"{config.score}, every {span(config.score_every)}")] if config.score else []),
        ("Time", span(config.time)),
        ("Budget", _budget(config)),
        ("At most", _ceiling(config)),
    ]
    return [(label, one_line(value)) for label, value in lines]


def login_warnings(config: Config, presets: Mapping[str, Preset]) -> list[str]:
    groups = config.groups or (config,)
    warnings = [
        f"Requests are charged to {_each(_payer(group, config) for group in groups)}, and the vendor's terms apply."
        ' Budgets in dollars and network = "offline" do not hold under a login, and a token budget is checked'
        " only between turns."
    ]
    if config.sandbox:
        for name in dict.fromkeys(group.harness for group in groups if group.harness):
            tokens = login.token_env if (login := presets[name].login) else ()
            if not set(tokens) & set(config.env):
                ways = [*(f"--env {token}" for token in tokens[:1]), "--no-sandbox"]
                warnings.append(f"A contained {name} cannot see your usual login. Use {' or '.join(ways)}.")
    return warnings


def _each(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values))


def _harness(group: Group) -> str:
    return group.harness or Path((group.harness_command or ["?"])[0]).name


def _payer(group: Group, config: Config) -> str:
    if config.auth == "login":
        return f"the account that {_harness(group)} is logged in to"
    host, key = urlsplit(group.provider.base_url or "").netloc, group.provider.api_key_env
    return f"the key in {key}, at {host}" if key else f"no key is sent to {host}"


def _budget(config: Config) -> str:
    limits = [
        config.budget and dollars(config.budget),
        config.token_budget and f"{compact(config.token_budget)} tokens",
        config.worker_budget and f"{dollars(config.worker_budget)} a worker",
    ]
    return ", ".join(str(limit) for limit in limits if limit) or "none"


def _ceiling(config: Config) -> str:
    if config.auth == "login":
        return f"whatever your plan allows in {span(config.time)}"
    in_flight = f"plus up to {plural(2 * config.workers, 'request')} in flight"
    limits = [config.budget, config.worker_budget and config.worker_budget * config.workers]
    if most := min(filter(None, limits), default=None):
        return f"{dollars(most)}, {in_flight}"
    if config.token_budget:
        return f"{compact(config.token_budget)} tokens, {in_flight}"
    return f"no limit: whatever the team spends in {span(config.time)}"
