"""Makes sense of what a run has recorded. Nothing here is fed back to the workers."""
