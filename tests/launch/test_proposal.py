import pytest

from agensh_core.launch.proposal import propose

TESTED = '{"scripts": {"test": "vitest"}}'
UNTESTED = r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'
WITH_EXTRA = '[project]\nname = "a"\n[project.optional-dependencies]\ntest = ["pytest"]'


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({"uv.lock": 'name = "pytest"'}, "uv sync", "uv run pytest -q"),
        ({"uv.lock": ""}, "uv sync", "uv run --with pytest pytest -q"),
        ({"poetry.lock": ""}, "poetry install", "poetry run pytest -q"),
        ({"requirements.txt": ""}, "-r requirements.txt pytest", ".venv/bin/python -m pytest -q"),
        ({"pyproject.toml": WITH_EXTRA}, "-e '.[test]' pytest", ".venv/bin/python -m pytest -q"),
        ({"package.json": TESTED, "package-lock.json": ""}, "npm ci", "CI=1 npm run test"),
        ({"package.json": TESTED, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "CI=1 pnpm run test"),
        ({"package.json": UNTESTED}, "npm install", None),
        ({"Cargo.toml": "", "go.mod": ""}, "cargo fetch && go mod download", "cargo test && go test ./..."),
    ],
)
def test_the_proposal_follows_the_files_of_the_project(cwd, files, setup, check):
    for name, text in files.items():
        (cwd / name).write_text(text)
    proposal = propose(cwd)
    assert proposal.setup.endswith(setup)
    assert proposal.check == check
