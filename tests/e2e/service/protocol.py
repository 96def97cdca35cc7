"""usage: protocol.py BFARM SCHEMA. Starts a service in the current folder, which holds out.json, and talks to it."""
import contextlib
import json
import os
import select
import socket
import sqlite3
import subprocess
import sys
import time

import jsonschema

BFARM, SCHEMA = sys.argv[1], json.load(open(sys.argv[2]))


def validator(name):
    return jsonschema.Draft7Validator({"definitions": SCHEMA["definitions"], "$ref": f"#/definitions/{name}"})


def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect("queue/socket")
    return connection


def send(data):
    with connect() as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        reply = json.loads(connection.makefile("rb").readline())
    validator("reply").validate(reply)
    return reply


def ask(command, **members):
    request = {"version": 1, "command": command, **members}
    validator("request").validate(request)
    return send(json.dumps(request).encode() + b"\r\n")


def converse():
    manifest = os.path.abspath("out.json")
    assert ask("status") == {"version": 1, "jobs": []}
    assert ask("submit", manifest=manifest, token="t")["job"]["id"] == 1
    assert ask("submit", manifest=manifest, token="t")["job"]["id"] == 1
    assert ask("submit", manifest=manifest, retrain=True)["job"]["id"] == 2
    assert ask("submit", manifest=manifest)["job"]["id"] == 3
    while not ask("wait", job=3)["job"]["finished"]:
        pass
    assert [job["state"] for job in ask("status")["jobs"]] == ["succeeded"] * 3
    lines = ask("logs", job=1)["lines"]
    assert len(lines) > 1 and ask("logs", job=1, after=1, wait=True)["lines"] == lines[1:]
    assert ask("cancel", job=1)["job"]["state"] == "succeeded"
    assert "bfarm_jobs" in ask("metrics")["text"]
    assert ask("wait", job=4)["error"]["code"] == "no-such-job"
    assert ask("submit", manifest=manifest + "x")["error"]["code"] == "bad-manifest"


def blunder():
    for data in [b"", b"\n", b"[]\n", b"{\n", b"\xff\x00\n", b"{}\n", b"[" * 60000 + b"\n", b" " * 66000,
                 b'{"version": 2, "command": "status"}', b'{"version": 1, "command": "stat"}',
                 b'{"version": 1, "command": "wait"}', b'{"version": 1, "command": "cancel", "job": "1"}',
                 b'{"version": 1, "command": "submit", "manifest": "out.json"}']:
        assert send(data)["error"]["code"] == "bad-request", data[:80]
    for _ in range(300):
        with connect() as connection:
            connection.sendall(b'{"version": 1, "command": "status"}\n')
    assert len(ask("status")["jobs"]) == 3


def dawdle():
    """More clients than the service has room for send a byte now and then, or never take a long reply."""
    with sqlite3.connect("queue/queue.sqlite") as database:
        database.execute("UPDATE line SET text = ? WHERE job = 1 AND number = 1", ["x" * 300000])
    for start in b" ", b'{"version": 1, "command": "logs", "job": 1}\n':
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(connect()) for _ in range(300)]
            for client in clients:
                client.sendall(start)
            status = subprocess.Popen([BFARM, "status", "--server", "queue/socket"], stdout=subprocess.DEVNULL)
            while status.poll() is None:
                for client in clients:
                    with contextlib.suppress(OSError):
                        client.send(b" ", socket.MSG_DONTWAIT)
                time.sleep(0.2)
            assert status.returncode == 0
            watch = select.poll()
            for client in clients:
                watch.register(client, select.POLLRDHUP)
            assert len(clients) - len(watch.poll(0)) > 100, "room was made only once all had timed out"


def main():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind("notify")
        supervisor.settimeout(60)
        service = subprocess.Popen([BFARM, "serve", "--state", "queue"],
                                   env={**os.environ, "NOTIFY_SOCKET": os.path.abspath("notify")})
        try:
            assert supervisor.recv(100) == b"READY=1"
            with connect():  # A client that says nothing holds nobody up.
                converse()
                blunder()
                dawdle()
            with connect():
                service.terminate()
                assert service.wait() == 0
        finally:
            service.kill()


main()
