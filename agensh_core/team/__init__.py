"""The rules of a team, as pure functions of its state and a clock. Nothing here does I/O."""
