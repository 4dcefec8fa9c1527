"""A run's events on disk: the store, what can be read from it, and the hub's one writer."""
