"""The state databases that released versions wrote are kept whole, on each engine."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.commands import CHECKOUT
from support.desk import ticket

FIXTURES = CHECKOUT / "tests/fixtures"


def open_released(version):
    return closing(sqlite3.connect(f"file:{FIXTURES}/{version}/state.db?immutable=1", uri=True))


def released_tables(version):
    """Each table that has data, with its columns. Later versions add others."""
    with open_released(version) as released:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'mcpgen%'"
        return {
            table: ", ".join(column[0] for column in released.execute(f"SELECT * FROM {table}").description)
            for (table,) in released.execute(query).fetchall()
            if table != "mcpgen_schema"
        }


def copy_to_postgres(version, postgres, url):
    """A version makes the same tables on both engines, but for the type of the journal's counter."""
    with open_released(version) as released:
        statements = "\n".join(line for line in released.iterdump() if "sqlite_sequence" not in line)
    counter = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    statements = statements.replace("INTEGER PRIMARY KEY AUTOINCREMENT", counter)
    statements = statements.replace('"mcpgen_journal" VALUES', '"mcpgen_journal" OVERRIDING SYSTEM VALUE VALUES')
    postgres.sql(url, f"{statements} SELECT setval('mcpgen_journal_id_seq', max(id)) FROM mcpgen_journal")


@pytest.mark.parametrize(("version", "records", "rows_in_all"), [("0.1", 12, 15), ("0.2", 27, 39)])
def test_every_row_is_kept_and_the_server_goes_on_from_them(stateful_desk, postgres, version, records, rows_in_all):
    desk, file = stateful_desk, stateful_desk.folder / "state.db"
    is_file = desk.state.startswith("sqlite")
    if is_file:
        shutil.copyfile(FIXTURES / version / "state.db", file)
    else:
        copy_to_postgres(version, postgres, desk.state)

    def rows(table, columns="*"):
        query = f"SELECT {columns} FROM {table} ORDER BY 1"
        if not is_file:
            return postgres.sql(desk.state, query).splitlines()
        with closing(sqlite3.connect(file)) as database:
            return database.execute(query).fetchall()

    tables = released_tables(version)
    before = [rows(*table) for table in tables.items()]
    assert sum(map(len, before)) == rows_in_all

    desk.configure("state.name = 'desk'\nworks.enabled = true")
    assert desk.run("journal", "--json") == (FIXTURES / version / "journal.jsonl").read_text()
    assert rows("mcpgen_schema") in ([(2,)], ["2"])
    assert [rows(*table) for table in tables.items()] == before

    if version == "0.1":
        assert rows("mcpgen_people") == []
        [work] = json.loads(desk.run("call", "work_list"))["works"]
        assert work["objective"] == "Clear the queue"
    name, arguments = ticket()
    desk.run("call", name, json.dumps(arguments))
    last = desk.journal()[-1]
    assert (last["type"], last["tool"]) == ("tool.completed", name) and last["id"] > records


@pytest.mark.parametrize(("status", "refused"), [("denied", "allow"), ("denied", "undo"), ("allowed", "undo")])
def test_a_decided_call_whose_arguments_were_not_kept_can_only_be_denied(desk, status, refused):
    file = shutil.copyfile(FIXTURES / "0.1/state.db", desk.folder / "state.db")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE mcpgen_approvals SET status = ?, expires_at = 2 * expires_at", [status])
        [(id,)] = database.execute("SELECT id FROM mcpgen_approvals")
    desk.state = f"sqlite://{file}"
    desk.configure("state.name = 'desk'")
    with pytest.raises(RuntimeError, match="can only be denied"):
        desk.run("approvals", refused, id)
    desk.run("approvals", "deny", id)
    assert json.loads(desk.run("approvals", "list", "--all", "--json"))["status"] == "denied"
