"""The stand-in's WebSocket: numbered events for a channel's members, and the rules of resuming."""

import json
import socket
import struct
import threading
from collections import deque
from contextlib import suppress

from .store import new_id

DEAD_QUEUE, SEND_QUEUE = 128, 256
TEXT, CLOSE, PING, PONG = 1, 8, 9, 10


class Wire:
    """Unfragmented frames over a socket that has been upgraded."""

    def __init__(self, connection, reader):
        self._connection, self._reader = connection, reader
        self._writing = threading.Lock()

    def send(self, payload, opcode=TEXT):
        size = len(payload)
        if size < 126:
            length = bytes([size])
        else:
            length = struct.pack("!BH", 126, size) if size < 2**16 else struct.pack("!BQ", 127, size)
        with self._writing:
            self._connection.sendall(bytes([0x80 | opcode]) + length + payload)

    def attend(self):
        """Answer the client until it leaves."""
        while len(head := self._reader.read(2)) == 2:
            opcode, size = head[0] & 15, head[1] & 127
            if size >= 126:
                size = int.from_bytes(self._reader.read(2 if size == 126 else 8))
            mask = self._reader.read(4)
            payload = bytes(byte ^ mask[index % 4] for index, byte in enumerate(self._reader.read(size)))
            if opcode == CLOSE:
                self.send(payload, CLOSE)
                return
            if opcode == PING:
                self.send(payload, PONG)
            elif opcode == TEXT:
                self.send(json.dumps({"status": "OK", "seq_reply": json.loads(payload)["seq"]}).encode())

    def cut(self):
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)


class Connection:
    """Outlives its wire, and goes on collecting events until its queue is full."""

    def __init__(self, user_id):
        self.id, self.user_id, self.wire, self.seq = new_id(), user_id, None, 0
        self.written, self.waiting = deque(maxlen=DEAD_QUEUE), deque()

    def holds_all_from(self, seq):
        return self.seq - len(self.written) <= seq <= self.seq


class Sockets:
    def __init__(self, db):
        self._db, self._connections = db, {}
        self._changed = threading.Condition()
        self.greeted = self.resumed = 0

    @property
    def open(self):
        with self._changed:
            return sum(connection.wire is not None for connection in self._connections.values())

    def broadcast(self, channel, event, data):
        audience = {"channel_id": channel["id"], "team_id": "", "user_id": "", "omit_users": None}
        with self._changed:
            for connection in list(self._connections.values()):
                if self._db.is_member(channel["id"], connection.user_id):
                    connection.waiting.append({"event": event, "data": data, "broadcast": audience})
                    if len(connection.waiting) > SEND_QUEUE:
                        del self._connections[connection.id]
                        self._detach(connection)
            self._changed.notify_all()

    def drop(self):
        with self._changed:
            for connection in self._connections.values():
                self._detach(connection)

    def serve(self, wire, user_id, query):
        if "connection_id" in query and "sequence_number" not in query:
            return
        with self._changed:
            connection, replay = self._attach(user_id, query)
            connection.wire = wire
        writer = threading.Thread(target=self._write, args=(connection, wire, replay))
        writer.start()
        try:
            with suppress(OSError, IndexError):
                wire.attend()
        finally:
            with self._changed:
                if connection.wire is wire:
                    self._detach(connection)
            writer.join()

    def _attach(self, user_id, query):
        old, seq = self._connections.get(query.get("connection_id")), int(query.get("sequence_number", 0))
        if old and old.user_id == user_id and not old.wire and old.holds_all_from(seq):
            self.resumed += 1
            return old, [event for event in old.written if event["seq"] >= seq]
        self.greeted += 1
        new = Connection(user_id)
        hello = {"connection_id": new.id, "server_version": "stand-in", "server_hostname": "stand-in"}
        new.waiting.append({"event": "hello", "data": hello, "broadcast": {"user_id": user_id}})
        self._connections[new.id] = new
        return new, []

    def _detach(self, connection):
        if connection.wire:
            connection.wire.cut()
        connection.wire = None
        self._changed.notify_all()

    def _write(self, connection, wire, replay):
        with suppress(OSError):
            for event in replay:
                wire.send(json.dumps(event).encode())
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: connection.wire is not wire or connection.waiting)
                    if connection.wire is not wire:
                        return
                    event = connection.waiting.popleft() | {"seq": connection.seq}
                    connection.seq += 1
                    connection.written.append(event)
                wire.send(json.dumps(event).encode())
