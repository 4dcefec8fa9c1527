"""Prints and asks. Everything goes out as plain text that cannot steer a terminal, whoever wrote it."""

import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from agensh_core.text import one_line, printable


def show(*lines: str) -> None:
    print(printable("\n".join(lines)))


def warn(text: str) -> None:
    print(printable(f"Warning: {text}"), file=sys.stderr)


def complain(text: str) -> None:
    print(printable(f"agensh: {text}"), file=sys.stderr)


def columns(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    table = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    padded = ([cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in table)
    return [indent + "  ".join(row).rstrip() for row in padded]


def interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def confirm(question: str, *, default: bool = False) -> bool:
    try:
        answer = input(f"{question} [{'Y/n' if default else 'y/N'}] ").strip().lower()
    except EOFError:
        print()
        return False
    return answer in ("y", "yes") if answer else default
