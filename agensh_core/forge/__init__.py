"""The hub's bare repository: git over HTTP, and the queue through which main moves."""
