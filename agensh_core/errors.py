"""The errors that Agensh raises on purpose. Each message says what happened and what to do."""


class AgenshError(Exception):
    """Something failed for a reason that a person can act on."""

    exit_code = 1


class InputError(AgenshError):
    """A setting, an argument or a request is wrong or not allowed now. Nothing was changed."""

    exit_code = 2


class HubGoneError(AgenshError):
    """The run has no hub to take a command."""


class WorkerError(AgenshError):
    """A worker's runner or harness broke, which ends that life of the worker."""


class GitError(AgenshError):
    """A git command failed."""
