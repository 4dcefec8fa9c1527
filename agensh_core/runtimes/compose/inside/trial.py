"""Says what a worker would find in its container: `python -m ...trial DOOR PROGRAM...` prints one line of JSON."""

import json
import os
import shutil
import socket
import sys


def _knock(door: str) -> str | None:
    try:
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(30)
            client.connect(door)
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return None if client.recv(4) == b"HTTP" else "the hub does not answer"
    except OSError as error:
        return str(error)


if __name__ == "__main__":
    missing = [program for program in sys.argv[2:] if not shutil.which(program)]
    print(json.dumps({"uid": os.getuid(), "door_problem": _knock(sys.argv[1]), "missing": missing}))
