"""The panes that look inside one worker."""
