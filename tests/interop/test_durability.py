"""What the state promises under races, kills, a full disk and a lost database."""

import http.client
import itertools
import random
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from support.desk import READ, Desk, ticket
from support.nginx import nginx
from support.postgres import running
from support.replica import eventually, listening, plain_client


def test_fifty_calls_race_for_one_approval_on_two_replicas_behind_nginx(tmp_path, backend, postgres):
    desk = Desk(tmp_path, backend, postgres.new_database())
    desk.configure("policy.approve = ['open_ticket']")
    with desk.serve() as first, desk.serve() as second:
        servers = "".join(f"server {it.origin.removeprefix('http://')};" for it in (first, second))
        proxy = "location / { proxy_pass http://replicas; proxy_set_header Host $http_host; }"
        with nginx(proxy, f"upstream replicas {{ {servers} }}") as balancer, ThreadPoolExecutor(50) as threads:
            client, start = plain_client(f"{balancer}/mcp"), threading.Barrier(50)
            approval = client.error(*ticket())["approval"]
            desk.run("approvals", "allow", approval)

            def race(_):
                start.wait()
                return client.call(*ticket(_approval=approval)).get("isError", False)

            assert Counter(threads.map(race, range(50))) == {False: 1, True: 49}
        eventually(lambda: all(sum("tool" in line for line in it.log()) >= 25 for it in (first, second)))
    assert len(backend.take()) == len(desk.journal("--type", "tool.called")) == 1


def test_a_hundred_kills_under_load_lose_nothing_that_was_acknowledged(stateful_desk):
    desk, titles, acknowledged = stateful_desk, map(str, itertools.count()), set()
    pauses = random.Random(7)

    def write(client):
        with suppress(OSError, http.client.HTTPException):
            while True:
                title = next(titles)
                client.data(*ticket(title))
                acknowledged.add(title)

    for _ in range(100):
        with ThreadPoolExecutor(8) as threads, desk.serve() as server:
            before = len(acknowledged)
            writers = [threads.submit(write, server.client()) for _ in range(8)]
            eventually(lambda before=before: len(acknowledged) > before)
            time.sleep(pauses.uniform(0, 0.05))
            server.process.kill()
        assert [writer.result() for writer in writers] == [None] * 8

    intents = {it["payload"]["input"]["body"]["title"]: it["outcome"] for it in desk.journal("--type", "tool.called")}
    written = Counter(request.json()["title"] for request in desk.backend.take() if request.body.endswith(b"}"))
    assert {intents[title] for title in acknowledged} == {"ok"}
    assert written.keys() <= intents.keys() and set(written.values()) == {1}
    assert "unknown" in intents.values()


@contextmanager
def small_disk(folder, megabytes):
    """Gives a command that runs another where `folder` is a small file system, and that file system from outside."""
    folder.mkdir()
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo && read _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "this test needs user namespaces"
        within = ["nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        yield within, Path(f"/proc/{holder.pid}/root{folder}")


def assert_no_write_runs(desk, client, words):
    """A database may have room left in its files, so writes go on until one is refused."""
    for _ in range(2000):
        desk.backend.take()
        if client.call(*ticket(random.randbytes(2000).hex())).get("isError"):
            break
    assert desk.backend.take() == []
    error = client.error(*ticket(random.randbytes(2000).hex()))
    assert (error["code"], desk.backend.take()) == ("unavailable", [])
    assert words in error["message"]
    assert client.data(*READ) == {}


@contextmanager
def filled(disk):
    with suppress(OSError), (disk / "ballast").open("wb") as ballast:
        while True:
            ballast.write(bytes(1 << 16))
    yield
    (disk / "ballast").unlink()


def test_a_full_disk_under_sqlite_stops_writes_until_there_is_room(tmp_path, backend):
    with small_disk(tmp_path / "disk", 4) as (within, disk):
        desk = Desk(tmp_path, backend, f"sqlite://{tmp_path}/disk/state.db")
        with listening([*within, *desk.command("serve")]) as server:
            with filled(disk):
                assert_no_write_runs(desk, server.client(), "database")
                eventually(lambda: any("full" in line["message"] for line in server.log()))
            assert server.client().data(*ticket()) == {}


def test_a_full_disk_under_postgres_stops_writes(tmp_path, backend):
    with small_disk(tmp_path / "disk", 100) as (within, disk), running(tmp_path / "disk", within) as database:
        desk = Desk(tmp_path, backend, database.url())
        with desk.serve() as server, filled(disk):
            assert_no_write_runs(desk, server.client(), "database")
            eventually(lambda: any("No space left" in line["message"] for line in server.log()))


def test_a_deleted_sqlite_file_stops_writes(tmp_path, backend):
    desk = Desk(tmp_path, backend, f"sqlite://{tmp_path}/state.db")
    with desk.serve() as server:
        (tmp_path / "state.db").unlink()
        assert_no_write_runs(desk, server.client(), "database")
        eventually(lambda: any("its file is gone" in line["message"] for line in server.log()))


def test_a_postgres_that_crashes_stops_writes_until_it_is_back(tmp_path, backend):
    with running() as database:
        desk = Desk(tmp_path, backend, database.url())
        with desk.serve() as server:
            server.client().data(*ticket("Before"))
            database.crash()
            assert_no_write_runs(desk, server.client(), "database")
            database.start()
            server.client().data(*ticket("After"))
        intents = desk.journal("--type", "tool.called", "--tool", "open_ticket")
    assert [it["payload"]["input"]["body"]["title"] for it in intents] == ["Before", "After"]
