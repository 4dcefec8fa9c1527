"""Where runners run. A runtime only starts and stops them; all else goes over their link."""
