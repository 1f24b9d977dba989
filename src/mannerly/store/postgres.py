"""The engine for many machines: PostgreSQL, which does the locking and keeps the clock.

Every writer shares one advisory lock, which an exclusive transaction takes alone.
A lost connection is opened again by the next statement outside a transaction. A process that freezes inside
one is cut off by the next that finds it in the way.
"""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8BinaryDumper, Int8Dumper

from mannerly.errors import StoreAway, StoreError, UsageError
from mannerly.store.database import PATIENCE, Database, Row, insertion, storable

_WRITERS_LOCK = 0x6D616E6E65726C79  # "mannerly"
_CLOCK = "SELECT date_part('epoch', clock_timestamp())"
_BEGIN = {
    exclusive: f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {lock}({_WRITERS_LOCK}); {_CLOCK}"
    for exclusive, lock in ((True, "pg_advisory_xact_lock"), (False, "pg_advisory_xact_lock_shared"))
}
_CONNECTING = {  # notice a server that has gone silent within about 20 s
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
    "client_encoding": "UTF8",
}
_TRUSTED_IDLE = 0.1
"""Seconds for which an idle connection is used without a check that the server is still there."""
_ROWS_AT_ONCE = 16

# libpq would take part of such a password for the host or the database, and messages name those.
_UNESCAPED_PASSWORD = re.compile(r"\w+://[^?]*[/@][^?]*@")

# An admission must outlive a crash of the server. The other values of this setting all see to that.
_COMMIT_DURABLY = """
    SELECT set_config('synchronous_commit', 'on', FALSE)
    WHERE current_setting('synchronous_commit') = 'off'"""

# A schema that is made later, such as the user's own, must not hide a store further down the path.
_KEEP_TO_SCHEMA = """
    SELECT set_config('search_path', relnamespace::regnamespace::text, FALSE)
    FROM pg_class WHERE oid = to_regclass('mannerly')"""

# idle_in_transaction_session_timeout does not fire for a client that froze halfway through a pipeline.
_TERMINATE_FROZEN = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name LIKE 'mannerly%'
      AND state <> 'idle' AND wait_event IN ('ClientRead', 'ClientWrite') AND query NOT LIKE 'COPY%'
      AND clock_timestamp() - state_change
          > CASE WHEN application_name = 'mannerly' THEN interval '30 s' ELSE interval '10 s' END"""


class _TextDumper(Dumper):
    """PostgreSQL refuses a NUL, and no text from a site may fail a transaction."""

    def dump(self, obj: str) -> bytes:
        return storable(obj).encode()


class _NumberLoader(Loader):
    """sum() gives `numeric`; read it as SQLite's plain numbers."""

    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return float(text) if b"." in text else int(text)


class Postgres(Database):
    def __init__(self, url: str) -> None:
        parts = _parts_of(url)
        self._url, self._parts = url, _CONNECTING | parts
        port = f":{parts['port']}" if "port" in parts else ""
        self.label = f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}"
        self._settings = {
            "application_name": "mannerly",
            "lock_timeout": f"{PATIENCE:.0f}s",
            "jit": "off",
        }
        self._in_transaction = self._was_blocked = False
        self._used_at = time.monotonic()
        self._cursor = self._connect()
        self._require_unicode()

    def run(self, sql: str, *args: object) -> int:
        try:
            return self._live().execute(sql, args).rowcount
        except psycopg.Error as error:
            raise self._explained(error) from error

    def rows(self, sql: str, *args: object) -> list[Row]:
        try:
            return self._live().execute(sql, args).fetchall()
        except psycopg.Error as error:
            raise self._explained(error) from error

    def each(self, sql: str, batch: Sequence[Sequence[object]]) -> int:
        if len(batch) < 2:  # a pipeline costs more than it saves
            return sum(self.run(sql, *args) for args in batch)
        try:
            cursor = self._live()
            cursor.executemany(sql, batch)
        except psycopg.Error as error:
            raise self._explained(error) from error
        return cursor.rowcount

    def changes(self, sql: str, batch: Sequence[Sequence[object]]) -> list[int]:
        return [result.rowcount for result in self._results(sql, batch)]

    def insert(self, sql: str, batch: Sequence[Sequence[object]]) -> list[int]:
        return [result.fetchall()[0][0] for result in self._results(f"{sql} RETURNING id", batch)]

    def add_missing(self, table: str, columns: tuple[str, ...], rows: Sequence[Row]) -> int:
        """Several rows to a statement, since a statement costs more than a row."""
        rest = len(rows) - len(rows) % _ROWS_AT_ONCE
        batches = [[*chain(*rows[at : at + _ROWS_AT_ONCE])] for at in range(0, rest, _ROWS_AT_ONCE)]
        added = self.each(insertion(table, columns, _ROWS_AT_ONCE), batches)
        return added + super().add_missing(table, columns, rows[rest:])

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """Add any number of rows, as they come."""
        try:
            with self._live().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        except psycopg.Error as error:
            raise self._explained(error) from error

    def unload(self, table: str, types: Mapping[str, str]) -> Iterator[Row]:
        """Every row, as it comes. `types` has the columns to read."""
        try:
            with self._live().copy(f"COPY {table} ({', '.join(types)}) TO STDOUT (FORMAT BINARY)") as copy:
                copy.set_types(list(types.values()))
                yield from copy.rows()
        except psycopg.Error as error:
            raise self._explained(error) from error

    def script(self, sql: str) -> None:
        self.run(sql)

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator[float]:
        try:
            now = self._begin(exclusive)
            self._in_transaction = True
            yield now
            self.run("COMMIT")
        except BaseException:
            with self._closing_on_failure():
                self._cursor.connection.rollback()
            raise
        finally:
            self._in_transaction = False

    def now(self) -> float:
        return float(self.value(_CLOCK))

    def tables(self) -> list[str]:
        return self.column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")

    def set_lock_timeout(self, seconds: float) -> None:
        self._set("lock_timeout", f"{seconds * 1000:.0f}ms")

    def mark_as_worker(self, worker_id: int) -> None:
        self._set("application_name", f"mannerly worker {worker_id}")
        self._set("idle_in_transaction_session_timeout", "10s")  # or one frozen worker stops them all

    def connect_again(self) -> Database:
        return Postgres(self._url)

    def close(self) -> None:
        self._cursor.connection.close()

    def _results(self, sql: str, batch: Sequence[Sequence[object]]) -> Iterator[psycopg.RawCursor[Row]]:
        try:
            cursor = self._live()
            if len(batch) < 2:
                yield from (cursor.execute(sql, args) for args in batch)
            else:
                cursor.executemany(sql, batch, returning=True)
                yield from cursor.results()
        except psycopg.Error as error:
            raise self._explained(error) from error

    def _begin(self, exclusive: bool) -> float:
        if exclusive or self._was_blocked:
            self.rows(_TERMINATE_FROZEN)
            self._was_blocked = False
        try:
            cursor = self._live().execute(_BEGIN[exclusive], prepare=False)
            return float(cursor.set_result(-1).fetchall()[0][0])
        except psycopg.Error as error:
            raise self._explained(error) from error

    def _set(self, name: str, value: str) -> None:
        self._settings[name] = value
        self.rows("SELECT set_config($1, $2, FALSE)", name, value)

    def _live(self) -> psycopg.RawCursor[Row]:
        if not self._in_transaction:
            if time.monotonic() - self._used_at > _TRUSTED_IDLE:
                with self._closing_on_failure():
                    self._cursor.execute("", prepare=False)
            if self._cursor.connection.closed:
                self._cursor = self._connect()
        self._used_at = time.monotonic()
        return self._cursor

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """A server that dies in the middle of a pipeline can leave the connection open, and busy for ever."""
        try:
            yield
        except psycopg.Error:
            self.close()

    def _connect(self) -> psycopg.RawCursor[Row]:
        try:
            conninfo = psycopg.conninfo.make_conninfo(**self._parts)
            connection = psycopg.connect(conninfo, autocommit=True)
            if _shares_its_session(connection, conninfo):
                connection.close()
                raise self._pooled()
            for dumper in (Int8Dumper, Int8BinaryDumper):  # one type, so one prepared statement
                connection.adapters.register_dumper(int, dumper)
            connection.adapters.register_dumper(str, _TextDumper)
            connection.adapters.register_loader("numeric", _NumberLoader)
            cursor = psycopg.RawCursor(connection)
            for setting in self._settings.items():
                cursor.execute("SELECT set_config($1, $2, FALSE)", setting)
            cursor.execute(_COMMIT_DURABLY)
            cursor.execute(_KEEP_TO_SCHEMA)
        except psycopg.Error as error:
            if "statement pooling" in str(error):
                raise self._pooled() from error
            if _is_bad_login(error):
                raise StoreError(
                    f"The store {self.label} refused the login ({_first_line(error)}). "
                    "Give the password in $PGPASSWORD, in ~/.pgpass or in the URL."
                ) from error
            raise StoreAway(
                f"The store {self.label} is out of reach ({_first_line(error)}). Check that the server "
                "is up, that the database exists, and that the user may connect."
            ) from error
        return cursor

    def _require_unicode(self) -> None:
        """In another encoding, the first title in a foreign script would end the run."""
        encoding = self._cursor.connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            self.close()
            raise StoreError(
                f"The database {self.label} is encoded in {encoding}, which cannot hold every page. "
                "Make one with: createdb --encoding UTF8 --template template0 NAME"
            )

    def _pooled(self) -> StoreError:
        return StoreError(
            f"The store {self.label} is behind a pooler, such as PgBouncer, that shares sessions. "
            "Connect to PostgreSQL's own port, or set pool_mode = session for this database."
        )

    def _explained(self, error: psycopg.Error) -> StoreError:
        cause = _first_line(error)
        if isinstance(
            error, psycopg.errors.DuplicatePreparedStatement | psycopg.errors.InvalidSqlStatementName
        ):
            return self._pooled()
        if isinstance(error, psycopg.errors.DiskFull):
            return StoreError(f"The store {self.label} cannot grow: its disk is full. Free some space.")
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return StoreError(f"The store {self.label} failed: {cause}. Connect as the database's owner.")
        if isinstance(error, psycopg.errors.LockNotAvailable):
            self._was_blocked = True
            return self._locked()
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            self.close()  # after a failover, the next connection may reach the primary
            return StoreAway(f"The store {self.label} can only be read. If it is a standby, promote it.")
        is_temporary = (error.sqlstate or "08").startswith(("08", "40", "53", "57"))  # PostgreSQL, appendix A
        if self._cursor.connection.closed or (is_temporary and isinstance(error, psycopg.OperationalError)):
            if not error.sqlstate:  # not the server's word, so the connection's state is unknown
                self.close()
            return StoreAway(f"The store {self.label} is out of reach ({cause}). Check the server.")
        return StoreError(f"The store {self.label} failed: {cause}.")


def _parts_of(url: str) -> dict[str, str]:
    if not _UNESCAPED_PASSWORD.match(url):
        with suppress(psycopg.Error, UnicodeError):  # its message may quote the password
            return {key: str(value) for key, value in conninfo_to_dict(url).items()}
    raise UsageError(
        "The store's URL is malformed. Write postgresql://user@host:5432/database, "
        "and in a password write @ as %40, / as %2F and % as %25."
    )


def _shares_its_session(connection: psycopg.Connection, conninfo: str) -> bool:
    """A pooler gives a made-up process id. If it shares sessions, a second client gets this one's."""

    def process(of: psycopg.Connection) -> object:
        return of.execute("SELECT pg_backend_pid()").fetchall()[0][0]

    if (first := process(connection)) == connection.info.backend_pid:
        return False
    with psycopg.connect(conninfo) as other:  # its transaction holds on to its session
        return process(other) == first or process(connection) != first


def _is_bad_login(error: psycopg.Error) -> bool:
    """libpq gives no SQLSTATE for a failed connection. In another language, a wrong password is an outage."""
    return bool(error.pgconn and error.pgconn.needs_password) or "authentication failed" in str(error)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
