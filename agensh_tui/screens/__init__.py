"""The screens, which arrange panes, and the dialogs."""
