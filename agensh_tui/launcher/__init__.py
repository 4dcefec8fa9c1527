"""What bare `agensh` opens: the list of runs, and the form for a new one."""
