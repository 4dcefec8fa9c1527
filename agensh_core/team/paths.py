"""Matches the paths and globs of claims and protected files.

A pattern names a file, or a folder with all that is in it. `*` stays within a folder and `**` crosses folders.
"""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

_WILD = frozenset("*?[")


def tidy(pattern: str) -> str:
    tidied = posixpath.normpath(pattern.strip().replace("\\", "/")).lstrip("/")
    return "**" if tidied in ("", ".") else tidied


def covers(pattern: str, path: str) -> bool:
    return _meet(tuple(pattern.split("/")), tuple(path.split("/")), literal=True)


def covered(patterns: Iterable[str], files: Iterable[str]) -> list[str]:
    tidied = [tidy(pattern) for pattern in patterns]
    return [path for path in files if any(covers(pattern, path) for pattern in tidied)]


def overlap(one: str, other: str) -> bool:
    """Whether some file could fall under both patterns."""
    return _meet(tuple(one.split("/")), tuple(other.split("/")), literal=False)


def _meet(left: tuple[str, ...], right: tuple[str, ...], *, literal: bool) -> bool:
    for one, other in zip(left, right, strict=False):  # Most pairs part ways before any wildcard.
        if not (_WILD.isdisjoint(one) and _WILD.isdisjoint(other)):
            break
        if one != other:
            return False

    @cache
    def rest(i: int, j: int) -> bool:
        if i == len(left):
            return _may_go_on(left, right[j:], literal=literal)
        if j == len(right):
            return not literal and _may_go_on(right, left[i:], literal=False)
        if left[i] == "**" or (right[j] == "**" and not literal):
            return rest(i + 1, j) or rest(i, j + 1)
        return _names_meet(left[i], right[j], literal=literal) and rest(i + 1, j + 1)

    return rest(0, 0)


def _may_go_on(ended: tuple[str, ...], remainder: tuple[str, ...], *, literal: bool) -> bool:
    """Whether a pattern that has run out may be a folder that holds the remainder of the other."""
    return literal or not remainder or "." not in ended[-1][1:]


def _names_meet(one: str, other: str, *, literal: bool) -> bool:
    if one == other or fnmatchcase(other, one):
        return True
    if literal:
        return False
    if (mirrored := fnmatchcase(one, other)) or "*" not in one or "*" not in other:
        return mirrored
    heads = sorted((one.split("*")[0], other.split("*")[0]), key=len)
    tails = sorted((one.split("*")[-1], other.split("*")[-1]), key=len)
    return heads[1].startswith(heads[0]) and tails[1].endswith(tails[0])
