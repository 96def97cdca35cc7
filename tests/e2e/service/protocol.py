"""usage: protocol.py BFARM SCHEMA. Starts a service in the current folder, which holds out.json, and talks to it."""
import contextlib
import fcntl
import json
import os
import select
import shutil
import signal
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


def begin(data):
    connection = connect()
    connection.settimeout(60)
    connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)
    return connection


def finish(connection):
    with connection:
        reply = json.loads(connection.makefile("rb").readline())
    validator("reply").validate(reply)
    return reply


def send(data):
    return finish(begin(data))


def begin_asking(command, **members):
    request = {"version": 1, "command": command, **members}
    validator("request").validate(request)
    return begin(json.dumps(request).encode() + b"\r\n")


def ask(command, **members):
    return finish(begin_asking(command, **members))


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
    longest = b'{"version": 1, "command": "status"}'.rjust(64 << 10)
    assert "jobs" in send(longest + b"\n") and "limit" in send(b" " + longest)["error"]["message"]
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


@contextlib.contextmanager
def slow_manifest():
    """A lease makes whoever opens the file wait, as a slow file system would."""
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(shutil.copy("out.json", "slow.json")) as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield os.path.abspath(file.name)


def overtake():
    with slow_manifest() as manifest:
        slow = [begin_asking("submit", manifest=manifest, token="slow") for _ in range(8)]
        assert ask("submit", manifest=os.path.abspath("out.json"))["job"]["id"] == 4
        while not ask("wait", job=4)["job"]["finished"]:
            pass
    assert [finish(connection)["job"]["id"] for connection in slow] == [5] * len(slow)


def drain(service):
    """At a stop, a silent client is dropped, and one that has asked gets its reply."""
    with slow_manifest() as manifest, connect() as silent:
        slow = begin_asking("submit", manifest=manifest)
        ask("status")  # Clients are taken in order, so the service has both by now.
        service.terminate()
        assert silent.recv(1) == b""
    assert finish(slow)["job"]["id"] == 6
    assert service.wait() == 0


def insist(service):
    """SIGHUP stays ignored, as under nohup. A second signal does not wait for requests."""
    service.send_signal(signal.SIGHUP)
    with slow_manifest() as manifest, connect() as silent, begin_asking("submit", manifest=manifest):
        ask("status")
        service.send_signal(signal.SIGINT)
        assert silent.recv(1) == b""
        service.terminate()
        assert service.wait(60) == -signal.SIGTERM


@contextlib.contextmanager
def serving(supervisor):
    service = subprocess.Popen([BFARM, "serve", "--state", "queue"],
                               env={**os.environ, "NOTIFY_SOCKET": os.path.abspath("notify")})
    try:
        assert supervisor.recv(100) == b"READY=1"
        yield service
    finally:
        service.kill()


def main():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind("notify")
        supervisor.settimeout(60)
        with serving(supervisor) as service:
            with connect():  # A client that says nothing holds nobody up.
                converse()
                blunder()
                dawdle()
            overtake()
            drain(service)
        with serving(supervisor) as service:
            insist(service)


main()
