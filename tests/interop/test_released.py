"""The state database that version 0.1 wrote is migrated whole, on each engine."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.commands import CHECKOUT
from support.desk import ticket

RELEASED = CHECKOUT / "tests/fixtures/0.1"


def open_released():
    return closing(sqlite3.connect(f"file:{RELEASED}/state.db?immutable=1", uri=True))


def released_columns(table):
    """Later versions add others."""
    with open_released() as released:
        return ", ".join(column[0] for column in released.execute(f"SELECT * FROM mcpgen_{table}").description)


def copy_to_postgres(postgres, url):
    """Version 0.1 made the same tables on both engines, but for the type of the journal's counter."""
    with open_released() as released:
        statements = "\n".join(line for line in released.iterdump() if "sqlite_sequence" not in line)
    counter = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    statements = statements.replace("INTEGER PRIMARY KEY AUTOINCREMENT", counter)
    statements = statements.replace('"mcpgen_journal" VALUES', '"mcpgen_journal" OVERRIDING SYSTEM VALUE VALUES')
    postgres.sql(url, f"{statements} SELECT setval('mcpgen_journal_id_seq', max(id)) FROM mcpgen_journal")


def test_every_row_is_kept_and_the_server_goes_on_from_them(stateful_desk, postgres):
    desk, file = stateful_desk, stateful_desk.folder / "state.db"
    is_file = desk.state.startswith("sqlite")
    if is_file:
        shutil.copyfile(RELEASED / "state.db", file)
    else:
        copy_to_postgres(postgres, desk.state)

    def rows(table, columns="*"):
        query = f"SELECT {columns} FROM mcpgen_{table} ORDER BY 1"
        if not is_file:
            return postgres.sql(desk.state, query).splitlines()
        with closing(sqlite3.connect(file)) as database:
            return database.execute(query).fetchall()

    tables = {table: released_columns(table) for table in ["journal", "approvals", "works", "questions"]}
    version, before = rows("schema"), [rows(*table) for table in tables.items()]
    assert [len(table) for table in before] == [12, 1, 1, 1]

    desk.configure("state.name = 'desk'\nworks.enabled = true")
    assert desk.run("journal", "--json") == (RELEASED / "journal.jsonl").read_text()
    assert rows("schema") > version
    assert [rows(*table) for table in tables.items()] == before
    assert rows("people") == []

    [work] = json.loads(desk.run("call", "work_list"))["works"]
    assert work["objective"] == "Clear the queue"
    name, arguments = ticket()
    desk.run("call", name, json.dumps(arguments))
    last = desk.journal()[-1]
    assert (last["type"], last["tool"]) == ("tool.completed", name) and last["id"] > 12


@pytest.mark.parametrize(("status", "refused"), [("denied", "allow"), ("denied", "undo"), ("allowed", "undo")])
def test_a_decided_call_whose_arguments_were_not_kept_can_only_be_denied(desk, status, refused):
    file = shutil.copyfile(RELEASED / "state.db", desk.folder / "state.db")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE mcpgen_approvals SET status = ?, expires_at = 2 * expires_at", [status])
        [(id,)] = database.execute("SELECT id FROM mcpgen_approvals")
    desk.state = f"sqlite://{file}"
    desk.configure("state.name = 'desk'")
    with pytest.raises(RuntimeError, match="can only be denied"):
        desk.run("approvals", refused, id)
    desk.run("approvals", "deny", id)
    assert json.loads(desk.run("approvals", "list", "--all", "--json"))["status"] == "denied"
