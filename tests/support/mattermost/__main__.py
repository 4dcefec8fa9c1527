"""Runs the stand-in as a program that reads Mattermost's own MM_ variables.

It keeps its data in MM_FILESETTINGS_DIRECTORY (./data), and listens on MM_SERVICESETTINGS_LISTENADDRESS (:8065).
With the arguments `system status --local` it is the health check instead, as `mmctl` is in the real image.
"""

import os
import signal
import sys
from http.client import HTTPConnection
from pathlib import Path

from .server import StandIn


def check_health(host, port):
    connection = HTTPConnection(host or "127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/api/v4/system/ping")
        sys.exit(connection.getresponse().status != 200)
    except OSError as error:
        sys.exit(f"The Mattermost stand-in does not answer: {error}")


def serve(host, port):
    if os.environ.get("MM_SQLSETTINGS_DRIVERNAME", "postgres") != "postgres":
        sys.exit("Mattermost stand-in: MM_SQLSETTINGS_DRIVERNAME must be postgres.")
    if not os.environ.get("MM_SQLSETTINGS_DATASOURCE", "").startswith(("postgres://", "postgresql://")):
        sys.exit("Mattermost stand-in: MM_SQLSETTINGS_DATASOURCE names no PostgreSQL database.")
    endings = {signal.SIGTERM, signal.SIGINT}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    with StandIn(Path(os.environ.get("MM_FILESETTINGS_DIRECTORY", "data")), os.environ, host, port) as server:
        print(f"Mattermost stand-in, not Mattermost, is listening on port {server.port}", flush=True)
        signal.sigwait(endings)


if __name__ == "__main__":
    host, _, port = os.environ.get("MM_SERVICESETTINGS_LISTENADDRESS", ":8065").rpartition(":")
    (check_health if sys.argv[1:3] == ["system", "status"] else serve)(host, int(port))
