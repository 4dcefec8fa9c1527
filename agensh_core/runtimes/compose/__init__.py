"""Runs each worker in a container, beside Gitea and Mattermost. The containers are described in `compose/`."""
