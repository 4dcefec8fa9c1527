"""The one process of a run. It is a post office: it assigns no work and asks no model anything."""
