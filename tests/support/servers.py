"""Real servers on loopback, each in a temporary folder, each ended by its own process id.

with Postgres() as postgres:
    url = postgres.new_database()
    postgres.stop()
    postgres.start()   # on the same port, with the same data
"""

import itertools
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

STARTUP_SECONDS = 60


def require(program, hint):
    """The program's path. Without it the test is skipped, or under $CI failed."""
    postgres = sorted(
        Path("/usr/lib/postgresql").glob("*/bin"), key=lambda folder: -float(folder.parent.name)
    )
    folders = [*map(str, postgres), os.environ.get("PATH", ""), "/usr/sbin", f"{sys.prefix}/conda/bin"]
    if path := shutil.which(program, path=os.pathsep.join(folders)):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed: {hint}")


def free_port():
    """A loopback port that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """A subclass gives `prepare`, which fills `folder` and returns the command."""

    scheme = "http"
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="mannerly-"))
        self.process = None
        self.account = {}
        try:
            self._command = self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def url(self):
        return f"{self.scheme}://127.0.0.1:{self.port}"

    @property
    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def start(self):
        with (self.folder / "output").open("ab") as output:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **self.account,
            )
        deadline = time.monotonic() + STARTUP_SECONDS
        while not self.ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self._command[0]} did not start:\n{self.output}")
            time.sleep(0.02)

    def stop(self, how=None):
        """End it with its usual signal, or with the one given."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(how or self.stop_signal)
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def leave_root(self):
        """For a server that refuses to run as root."""
        if os.name == "posix" and os.geteuid() == 0:
            import pwd

            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)


class Nginx(Server):
    """Serves the files under `root`. `http` and `server` are more directives for those blocks."""

    def __init__(self, root, *, http="", server=""):
        self._root, self._http, self._server = Path(root).resolve(), http, server

    @property
    def log(self):
        """(time, status, target) of each request."""
        lines = (line.split(" ", 2) for line in (self.folder / "access.log").read_text().splitlines())
        return [(float(at), int(status), target) for at, status, target in lines]

    def prepare(self):
        program = require("nginx", "apt install nginx-light")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; error_log stderr;
            events {{ worker_connections 1000; }}
            http {{
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                types {{ text/html html; text/plain txt; text/xml xml; application/json json; }}
                default_type application/octet-stream;
                log_format brief '$msec $status $request_uri';
                access_log access.log brief;
                {self._http}
                server {{ listen 127.0.0.1:{self.port}; root "{self._root}"; {self._server} }}
            }}""")
        return [program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


class Tinyproxy(Server):
    def __init__(self, credentials=None):
        self._credentials = credentials

    def prepare(self):
        program = require("tinyproxy", "apt install tinyproxy-bin")
        login = f"BasicAuth {self._credentials.replace(':', ' ')}\n" if self._credentials else ""
        (self.folder / "tinyproxy.conf").write_text(
            f"Listen 127.0.0.1\nPort {self.port}\nTimeout 30\n{login}"
        )
        return [program, "-d", "-c", "tinyproxy.conf"]


class Microsocks(Server):
    scheme = "socks5"

    def __init__(self, credentials=None):
        self._credentials = credentials

    def prepare(self):
        user, _, password = (self._credentials or "").partition(":")
        login = ["-u", user, "-P", password] if user else []
        return [
            require("microsocks", "apt install microsocks"),
            "-i",
            "127.0.0.1",
            "-p",
            str(self.port),
            *login,
        ]


class Datasette(Server):
    """It serves the table /data/plants, 100 rows to a page."""

    def __init__(self, rows):
        self._rows = rows

    def prepare(self):
        with closing(sqlite3.connect(self.folder / "data.db")) as db, db:
            db.execute("CREATE TABLE plants (id integer PRIMARY KEY, name text)")
            db.executemany("INSERT INTO plants VALUES (?, ?)", [(n, f"Plant {n}") for n in range(self._rows)])
        return [sys.executable, "-m", "datasette", "data.db", "--host=127.0.0.1", f"--port={self.port}"]


class GraphQL(Server):
    """Ariadne, with 25 teas at /."""

    def prepare(self):
        return [sys.executable, str(Path(__file__).with_name("graphql_app.py")), str(self.port)]


class OAuthProvider(Server):
    """Django OAuth Toolkit at /o/token/, and pages of teas at /teas that ask for its tokens."""

    def __init__(self, secret):
        self._secret = secret

    def prepare(self):
        return [sys.executable, str(Path(__file__).with_name("oauth_app.py")), str(self.port), self._secret]


class DaskScheduler(Server):
    scheme = "tcp"

    def prepare(self):
        return [*_dask("scheduler"), "--port", str(self.port)]


class DaskWorker(Server):
    """One process with one thread. Nothing starts it again if it dies."""

    scheme = "tcp"

    def __init__(self, scheduler):
        self._scheduler = scheduler

    def prepare(self):
        options = ["--no-nanny", "--nthreads=1", f"--worker-port={self.port}", "--local-directory=."]
        return [*_dask("worker"), *options, self._scheduler.url]

    def ready(self):
        return "Registered to" in self.output


def _dask(role):
    """Even with no dashboard it serves HTTP, and by default on every interface."""
    on_loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    return [sys.executable, "-m", f"distributed.cli.dask_{role}", *on_loopback]


class Postgres(Server):
    stop_signal = signal.SIGINT  # the fast shutdown; SIGQUIT acts as a crash

    def __init__(self, *, fsync=False, **settings):
        self._settings = {"fsync": "on" if fsync else "off", "max_connections": 200, **settings}
        self._numbers = itertools.count(1)

    @property
    def url(self):
        return self._url_of("postgres")

    def execute(self, sql):
        with self._connect() as connection:
            connection.execute(sql)

    def new_database(self, options=""):
        name = f"store_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self._url_of(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} WITH (FORCE)")

    def prepare(self):
        programs = Path(require("initdb", "apt install postgresql, or brew install postgresql")).parent
        self.leave_root()
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run(
            [programs / "initdb", *options, "data"],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.account,
        )
        rules = ["host all postgres 127.0.0.1/32 trust", "host all all 127.0.0.1/32 scram-sha-256"]
        (self.folder / "data" / "pg_hba.conf").write_text("\n".join(rules))  # other users need a password
        place = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        return [
            programs / "postgres",
            "-D",
            "data",
            *(f"--{k}={v}" for k, v in (self._settings | place).items()),
        ]

    def ready(self):
        import psycopg

        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def _connect(self):
        import psycopg

        return psycopg.connect(self.url, autocommit=True, connect_timeout=10)

    def _url_of(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"


class PgBouncer(Server):
    """In front of one database of a `Postgres`."""

    stop_signal = signal.SIGQUIT  # the others wait for its clients

    def __init__(self, database_url, pool_mode):
        self._behind, self._pool_mode = urlsplit(database_url), pool_mode

    @property
    def url(self):
        return f"postgresql://postgres@127.0.0.1:{self.port}/pooled"

    def prepare(self):
        program = require("pgbouncer", "apt install pgbouncer")
        self.leave_root()
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\npooled = host=127.0.0.1 port={self._behind.port} dbname={self._behind.path[1:]} "
            f"user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            f"unix_socket_dir =\nauth_type = any\npool_mode = {self._pool_mode}\n"
        )
        return [program, "pgbouncer.ini"]
