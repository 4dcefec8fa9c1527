"""The team tools, served over MCP. A tool's docstring and its results are written for a model to read."""
