"""Two-way windows on a run in other services. The journal stays the one source of truth."""
