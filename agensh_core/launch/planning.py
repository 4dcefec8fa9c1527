"""Makes every check that can refuse a run, before anything is created or spent."""

import re
import resource
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from agensh_core import folder
from agensh_core.config import Config, Group
from agensh_core.config.schema import Containers, Service
from agensh_core.errors import InputError
from agensh_core.experiments.score import hidden
from agensh_core.gateway.prices import is_priced
from agensh_core.gateway.upstream import Upstream
from agensh_core.harness.preset import Preset, load_presets
from agensh_core.harness.resolve import resolve
from agensh_core.launch import git, source
from agensh_core.launch.terms import login_warnings, terms
from agensh_core.runtimes.ray import survey as cluster
from agensh_core.runtimes.survey import Survey, survey
from agensh_core.text import plural

G = TypeVar("G", bound=Group)
Environ = Mapping[str, str]
FILES_PER_WORKER = 8
FILES_FOR_THE_HUB = 64
NOT_CONTAINED = "Workers are not contained: they can read and change whatever you can."


@dataclass(frozen=True)
class Plan:
    config: Config
    """With nothing left open: each group has its harness, model and provider."""
    warnings: tuple[str, ...] = ()
    start: str | None = None
    """A repository to take the starting commit from, in place of `repo`."""

    @property
    def lines(self) -> list[tuple[str, str]]:
        """What the user agrees to, as labels and values."""
        return terms(self.config)


def plan(config: Config, environ: Environ) -> Plan:
    git.checked_version()
    config = settle_baseline(config)
    warnings: list[str] = []
    if config.repo is not None:
        found = source.inspect(config.repo)
        config = _starting_at(found.location, config)
        warnings += found.warnings
    presets = load_presets(folder.home() / "presets")
    config = settle_team(settle_runtime(config, environ), presets, environ)
    check_keys(config, environ)
    config = settle_budget(config)
    if config.auth == "login":
        warnings += login_warnings(config, presets)
    warnings += check_machine(config, environ)
    warnings += hidden.check(config)
    return Plan(config, tuple(warnings))


def settle_baseline(config: Config) -> Config:
    """One worker has no use for the services that show a team."""
    off = Service(enabled=False)
    return config.model_copy(update={"workers": 1, "gitea": off, "mattermost": off}) if config.baseline else config


def settle_runtime(config: Config, environ: Environ) -> Config:
    """Where neither a sandbox nor a container would start, `auto` stays local, whose problem names both ways out."""
    runtime = config.runtime
    if runtime == "auto":
        needs_docker = config.sandbox and survey(config, environ).problem
        runtime = "compose" if needs_docker and not _survey_docker(config, environ).problem else "local"
    return config.model_copy(update={"runtime": runtime, "sandbox": config.sandbox or runtime == "compose"})


def settle_team(config: Config, presets: Mapping[str, Preset], environ: Environ) -> Config:
    def settled(group: G) -> G:
        return resolve(group, auth=config.auth, presets=presets, environ=environ, on_host=config.runtime != "compose")

    return (
        config.model_copy(update={"groups": tuple(map(settled, config.groups))}) if config.groups else settled(config)
    )


def check_services(config: Config, environ: Environ) -> None:
    for title, service in config.services.items():
        if service.enabled and service.token_env and not environ.get(service.token_env, "").strip():
            raise InputError(f"{service.token_env} is not set. Export an admin's token for {title} in it.")


def check_keys(config: Config, environ: Environ) -> None:
    check_services(config, environ)
    if config.auth == "login":
        return
    for group in config.groups or [config]:
        name = group.provider.api_key_env
        if name and not environ.get(name, "").strip():
            raise InputError(
                f"{name} is not set. Export the key, name another variable with --provider.api-key-env,"
                " or use a subscription with --auth login, where the harness has one."
            )
        if name in config.env:
            raise InputError(f"env would hand {name} to the workers. Leave it out: the gateway adds the key for them.")
        if leaked := set(Upstream.of(group, environ).secrets) & {environ.get(passed) for passed in config.env}:
            raise InputError(f"env would hand the workers {plural(len(leaked), 'secret')} of the provider's headers.")
        for header, value in group.provider.headers.items():
            if re.search("authorization|key|token|secret", header, re.IGNORECASE) and "$" not in value:
                raise InputError(
                    f"The run would store the header {header}. Write its secret as $NAME, in single quotes."
                )


def settle_budget(config: Config) -> Config:
    """A budget in dollars is kept only where the cost can be known."""
    if config.budget is None and config.worker_budget is None:
        return config
    if config.auth == "key":
        unpriced = next((group for group in config.groups or [config] if not is_priced(group)), None)
        if unpriced is None:
            return config
        asked_for = config.worker_budget is not None or "budget" in config.model_fields_set
        if asked_for or config.token_budget is None:
            model = f'the model "{unpriced.model}"' if unpriced.model else "a model that is not named (--model)"
            raise InputError(
                f"No price is known for {model}, so a budget in dollars cannot hold. Give its price (--price.input and"
                " --price.output, per million tokens), a --token-budget in its place, or --budget none."
            )
    return config.model_copy(update={"budget": None, "worker_budget": None})


def check_machine(config: Config, environ: Environ) -> list[str]:
    """Refuse a team that cannot run here, and return the warnings for one that can."""
    check_file_limit(config.workers)
    found = survey_runtime(config, environ)
    if config.sandbox and found.problem:
        raise InputError(found.problem)
    return [*([] if config.sandbox else [NOT_CONTAINED]), *found.warnings]


def survey_runtime(config: Config, environ: Environ) -> Survey:
    if config.runtime == "compose":
        return _survey_docker(config, environ)
    if config.runtime == "ray":
        return cluster.survey(config, environ)
    found = survey(config, environ)
    if (config.image, config.compose) != (Config.model_fields["image"].default, Containers()):
        found.warnings.append("This run is local, so `image` and `[compose]` do nothing. Add --runtime compose.")
    return found


def _survey_docker(config: Config, environ: Environ) -> Survey:
    from agensh_core.runtimes.compose.survey import survey  # Other runs need not load Docker's SDK.

    return survey(config, environ)


def check_file_limit(workers: int) -> None:
    needed = FILES_FOR_THE_HUB + FILES_PER_WORKER * workers
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit != resource.RLIM_INFINITY and limit < needed:
        raise InputError(
            f"A team of {plural(workers, 'worker')} needs about {needed:,} open files, and the limit here is {limit:,}."
            " Raise the hard limit (ulimit -Hn), or start fewer workers."
        )


def _starting_at(top: str, config: Config) -> Config:
    """`repo` may have named a subfolder, from which the `copy` paths started."""
    copies = tuple(str(Path(config.repo or top, name).relative_to(top)) for name in config.copy_)
    return config.model_copy(update={"repo": top, "copy_": copies})
