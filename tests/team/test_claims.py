import pytest
from hypothesis import given
from hypothesis import strategies as st

from agensh_core.errors import InputError
from agensh_core.team import board, paths, pulls
from tests.team.world import World


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/a.py", "./src/a.py", True),
        ("src/", "src/deep/a.py", True),
        ("src/*.py", "src/a.py", True),
        ("**/*.py", "src/deep/a.py", True),
        ("src/test_*", "src/*.py", True),
        (".", "anything", True),
        ("app/[id].tsx", "app/[id].tsx", True),
        ("src/a.py", "src/b.py", False),
        ("src", "src2/a.py", False),
        ("src/*.py", "src/*.md", False),
        ("src/*.py", "src/deep/a.py", False),
        ("**/*.md", "src/a.py", False),
    ],
)
def test_patterns_overlap_when_a_file_could_fall_under_both(one, other, expected):
    one, other = paths.tidy(one), paths.tidy(other)
    assert paths.overlap(one, other) == paths.overlap(other, one) == expected


def test_a_file_name_is_never_read_as_a_pattern():
    assert paths.covered(["tests", "**/conftest.py"], ["*", "tests/a", "a/b/conftest.py", "tests.py"]) == [
        "tests/a",
        "a/b/conftest.py",
    ]


@given(st.text("ab*?[]/.", max_size=12), st.text("ab*?[]/.", max_size=12))
def test_overlap_is_symmetric_and_never_raises(one, other):
    one, other = paths.tidy(one), paths.tidy(other)
    assert paths.overlap(one, other) == paths.overlap(other, one)
    assert paths.overlap(one, one)


def test_a_release_clears_the_overlap_on_the_other_side():
    world = World()
    world.write("w1", "CLAIM", "Reader")
    assert world.write("w2", "CLAIM", "reader").overlaps == (1,)
    world.record(board.release(world.state, "w2", None))
    assert world.state.claims[1].overlaps == []


def test_a_worker_cannot_release_a_peers_claim():
    world = World()
    world.write("w1", "CLAIM", "Reader")
    world.write("w2", "CLAIM", "Writer")
    with pytest.raises(InputError, match=r"your live claims: \[2\] Writer"):
        board.release(world.state, "w2", 1)


def test_a_path_of_any_depth_can_be_matched():
    assert paths.covers("**/*.md", "a/" * 2000 + "b.md")


def test_a_second_pr_takes_the_claim_that_the_first_does_not_hold():
    world = World()
    for number in (1, 2):
        world.write("w1", "CLAIM", f"Piece {number}")
        world.record(pulls.open_pr(world.state, "w1", branch=f"w1/{number}", head="0", title="Add"))
    assert [pr.claims for pr in world.state.prs.values()] == [(1,), (2,)]
