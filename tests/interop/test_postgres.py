"""Addresses, variables and TLS against a real PostgreSQL. `psql` is asked too, and says what each one means."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from support import product
from support.certificates import certify, openssl
from support.commands import environment, installed, run
from support.postgres import Postgres
from support.servers import PASSWORD, USER, free_port

RULES = """\
local all all scram-sha-256
hostssl all holder 127.0.0.1/32 cert
host all all 127.0.0.1/32 scram-sha-256
"""
CA_SETTINGS = (
    "[ca]\ndefault_ca = own\n[own]\ndatabase = index\ndefault_md = sha256\ndefault_crl_days = 2\ncrlnumber = number\n"
)


class Site:
    """A server whose certificate has the name `localhost`, and not the number 127.0.0.1."""

    def __init__(self, folder, certificate):
        self.folder = folder
        for name, subject, authority in [
            ("ca", "ca", None),
            ("own", "localhost", None),
            ("server", "localhost", "ca"),
            ("holder", "holder", "ca"),
        ]:
            certify(folder, name, subject, authority)
        (folder / "ca.cnf").write_text(CA_SETTINGS)
        (folder / "index").touch()
        (folder / "number").write_text("01\n")
        sign = "ca -config ca.cnf -cert ca.crt -keyfile ca.key"
        for words in ["-gencrl -out empty.crl", "-revoke server.crt", "-gencrl -out revoked.crl"]:
            openssl(folder, f"{sign} {words}")

        self.server = Postgres(folder, ())
        (self.server.data / "pg_hba.conf").write_text(RULES)
        files = [f"ssl_cert_file={folder}/{certificate}.crt", f"ssl_key_file={folder}/{certificate}.key"]
        self.server.start("ssl=on", *files, f"ssl_ca_file={folder}/ca.crt", f"unix_socket_directories={folder}")
        self.server.sql(self.server.url(), "CREATE ROLE holder LOGIN SUPERUSER")

    def fill(self, text):
        return text.format(
            login=f"{USER}:{quote(PASSWORD)}",
            base=f"port={self.server.port} dbname=postgres user={USER} password='{PASSWORD}'",
            user=USER,
            password=PASSWORD,
            port=self.server.port,
            closed=free_port(),
            folder=self.folder,
            encoded_folder=quote(str(self.folder), safe=""),
        )

    def ask(self, home, address, variables=""):
        """Whether psql gets in, and what mcpgen says if it does not."""
        env = {"HOME": str(home), **dict(pair.split("=", 1) for pair in self.fill(variables).split())}
        psql = [installed("postgres") / "bin/psql", "--no-psqlrc", "--no-password", "--command", "SELECT 1"]
        theirs, ours = (
            subprocess.run(
                [*command, self.fill(address)], env=environment(env), cwd=self.folder, capture_output=True, text=True
            )
            for command in (psql, [product.mcpgen(), "journal", "--state"])
        )
        assert PASSWORD not in ours.stderr
        return theirs.returncode == 0, ours.stderr if ours.returncode else None


def serving(tmp_path_factory, certificate):
    site = Site(tmp_path_factory.mktemp("pg"), certificate)
    yield site
    site.server.crash()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    yield from serving(tmp_path_factory, "server")


@pytest.fixture(scope="module")
def self_signed_site(tmp_path_factory):
    yield from serving(tmp_path_factory, "own")


@pytest.mark.parametrize(
    ("address", "variables"),
    [
        ("postgresql://{login}@127.0.0.1:{port}/postgres?application_name=a%20b&keepalives_count=3", ""),
        ("host = 127.0.0.1 {base} options='-c search_path=public' connect_timeout=9 gssencmode=disable", ""),
        ("postgres://", "PGHOST=127.0.0.1 PGPORT={port} PGUSER={user} PGPASSWORD={password} PGDATABASE=postgres"),
        ("postgres://{login}@127.0.0.1/postgres", "PGPORT={port} PGUSER=nobody PGPASSWORD=wrong"),
        ("postgres://{login}@127.0.0.1:{closed},127.0.0.1:{port}/postgres?target_session_attrs=primary", ""),
        ("postgres://{login}@{encoded_folder}:{port}/postgres", ""),
        ("postgres://{login}@/postgres?host={folder}&port={port}&sslmode=require", ""),
        ("host=localhost {base} sslmode=verify-full sslrootcert=ca.crt channel_binding=require", ""),
        ("host=localhost {base}", "PGSSLMODE=verify-ca PGSSLROOTCERT=ca.crt PGSSLCRL=empty.crl"),
        ("host=localhost hostaddr=127.0.0.1 {base} sslmode=require sslrootcert=ca.crt sslnegotiation=direct", ""),
        ("host=localhost {base} sslmode=require sslrootcert=ca.crt ssl_max_protocol_version=TLSv1.2", ""),
        ("postgres://holder@localhost:{port}/postgres?sslrootcert=ca.crt&sslcert=holder.crt&sslkey=holder.key", ""),
    ],
)
def test_what_psql_takes_is_taken(site, tmp_path, address, variables):
    assert site.ask(tmp_path, address, variables) == (True, None)


@pytest.mark.parametrize(
    ("address", "psql_gets_in", "words"),
    [
        ("host=localhost {base} password=wrong", False, "password authentication failed"),
        ("host=localhost {base} sslmode=verify-ca sslrootcert=own.crt", False, "its authority in sslrootcert"),
        ("host=127.0.0.1 {base} sslmode=verify-full sslrootcert=ca.crt", False, "sslverifyname=0"),
        ("host=localhost {base} sslmode=verify-ca sslrootcert=ca.crt sslcrl=revoked.crl", False, "evoked"),
        ("host=localhost {base} sslmode=disable channel_binding=require", False, "channel binding"),
        ("host=localhost {base} sslmod=require", False, "`sslmod`"),
        # psql verifies less in these modes.
        ("host=localhost {base} sslmode=require", True, "its authority in sslrootcert"),
        ("host=127.0.0.1 {base} sslmode=verify-ca sslrootcert=ca.crt", True, "sslverifyname=0"),
        ("host=localhost {base} require_auth=scram-sha-256", True, "`require_auth`"),
    ],
)
def test_a_refusal_names_its_cause(site, tmp_path, address, psql_gets_in, words):
    theirs, ours = site.ask(tmp_path, address)
    assert theirs == psql_gets_in
    assert words in (ours or "")


def test_a_certificate_without_the_name_is_taken_on_request_and_only_from_the_named_authority(site, tmp_path):
    address = "host=127.0.0.1 {base} sslmode=verify-ca sslverifyname=0 sslrootcert="
    assert site.ask(tmp_path, address + "ca.crt")[1] is None
    assert "UnknownIssuer" in site.ask(tmp_path, address + "own.crt")[1]
    assert "evoked" in site.ask(tmp_path, address + "ca.crt sslcrl=revoked.crl")[1]


def test_a_self_signed_certificate_is_trusted_if_it_is_named(self_signed_site, tmp_path):
    def ask(words):
        return self_signed_site.ask(tmp_path, "{base} sslmode=verify-ca " + words)

    assert ask("host=localhost sslrootcert=own.crt") == (True, None)
    assert "sslverifyname=0" in ask("host=127.0.0.1 sslrootcert=own.crt")[1]
    assert ask("host=127.0.0.1 sslrootcert=own.crt sslverifyname=0")[1] is None
    assert "certificate" in ask("host=127.0.0.1 sslrootcert=ca.crt sslverifyname=0")[1]


def test_the_files_in_the_home_folder_are_read(site, tmp_path):
    passwords = tmp_path / ".pgpass"
    passwords.write_text(site.fill("localhost:1:*:*:wrong\r\n{folder}:{port}:postgres:{user}:{password}\r\n"))
    (tmp_path / ".pg_service.conf").write_text(site.fill("[shop]\nhost={folder}\nport={port}\nuser={user}\n"))
    passwords.chmod(0o600)
    assert site.ask(tmp_path, "service=shop dbname=postgres") == (True, None)
    passwords.chmod(0o644)
    theirs, ours = site.ask(tmp_path, "dbname=postgres", "PGSERVICE=shop")
    assert not theirs
    assert "chmod 600" in ours

    (tmp_path / ".postgresql").mkdir()
    for name, source in [("root.crt", "ca.crt"), ("postgresql.crt", "holder.crt"), ("postgresql.key", "holder.key")]:
        (tmp_path / ".postgresql" / name).symlink_to(site.folder / source)
    assert site.ask(tmp_path, "postgres://holder@localhost:{port}/postgres?sslmode=verify-full") == (True, None)


def test_processes_open_a_new_database_together(desk, postgres):
    for _ in range(5):
        desk.state = postgres.new_database()
        desk.configure("")
        command = desk.command("call", "list_tickets", '{"tenant_path": "acme"}')
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda words: run(*words), [command] * 8))
        assert [record["type"] for record in desk.journal()].count("tool.completed") == 8
