"""Servers on loopback. Each can be stopped and started again on its port, also in the middle of a transfer."""

import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

from snapshot_tools.engines import find_postgres, free_port

HOST, USER, PASSWORD = "127.0.0.1", "ops@example", "p@ss/w0rd%41#?"
LOGIN = "ops%40example:${PASSWORD}"


def require(is_there, what):
    if not is_there:
        if os.environ.get("WAYBILL_REQUIRE_SERVERS") == "1":
            pytest.fail(f"{what} was not found, and WAYBILL_REQUIRE_SERVERS is set")
        pytest.skip(f"{what} was not found")


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()


class Server:
    is_writable = False

    def __init__(self, folder):
        self.folder, self.port, self.fetches, self.is_running = folder, free_port(), [], False
        self.sent, self._stop_at, self._relay = 0, None, None
        folder.mkdir(exist_ok=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        if self._relay:
            hang_up(self._relay)

    def start(self):
        self._start()
        self.is_running = True

    def stop(self):
        if self.is_running:
            self.is_running = False
            self._stop()

    def put(self, name, content, age=60):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        os.utime(file, (int(time.time() - age),) * 2)
        return file

    def stop_after(self, size_bytes):
        """Once that much more has gone out through `watched_port`."""
        self._stop_at = self.sent + size_bytes

    def _count(self, block):
        self.sent += len(block)
        if self._stop_at and self.sent > self._stop_at:
            self._stop_at = None
            self.stop()
            raise ConnectionAbortedError

    @property
    def watched_port(self):
        def carry(source, target, watch):
            with suppress(OSError):
                while block := source.recv(1 << 14):
                    watch(block)
                    target.sendall(block)
            hang_up(source, target)

        def accept():
            with suppress(OSError):
                while client := self._relay.accept()[0]:
                    try:
                        server = socket.create_connection((HOST, self.port))
                    except OSError:
                        hang_up(client)
                    else:
                        in_background(carry, client, server, len)
                        in_background(carry, server, client, self._count)

        if not self._relay:
            self._relay = socket.create_server((HOST, 0))
            in_background(accept)
        return self._relay.getsockname()[1]


class Sftp(Server):
    """`on_open` is given each file that has been opened, and `closed` names the folders that it won't list."""

    def __init__(self, folder):
        import paramiko

        super().__init__(folder)
        self.keys, self.logins, self.on_open, self.closed = [paramiko.ECDSAKey.generate()], [], id, set()

    def section(self, glob):
        return f'url = "sftp://{LOGIN}@{HOST}:{self.watched_port}/{glob}"\nhost_key = "{self.keys[0].fingerprint}"\n'

    def _start(self):
        import paramiko

        server = self

        class Login(paramiko.ServerInterface):
            def check_auth_password(self, *login):
                server.logins.append(login)
                return paramiko.AUTH_SUCCESSFUL if login == (USER, PASSWORD) else paramiko.AUTH_FAILED

            def check_channel_request(self, *_):
                return paramiko.OPEN_SUCCEEDED

        class Files(paramiko.SFTPServerInterface):
            def stat(self, path):
                file = server.folder / path.lstrip("/")
                if not file.exists():
                    return paramiko.SFTP_NO_SUCH_FILE
                return paramiko.SFTPAttributes.from_stat(file.stat(), file.name)

            def list_folder(self, path):
                if path in server.closed:
                    return paramiko.SFTP_PERMISSION_DENIED
                if not (server.folder / path.lstrip("/")).is_dir():
                    return paramiko.SFTP_NO_SUCH_FILE
                return [self.stat(f"{path}/{file.name}") for file in (server.folder / path.lstrip("/")).iterdir()]

            def mkdir(self, path, _):
                assert server.is_writable
                (server.folder / path.lstrip("/")).mkdir()
                return paramiko.SFTP_OK

            def posix_rename(self, old, new):
                assert server.is_writable
                (server.folder / old.lstrip("/")).replace(server.folder / new.lstrip("/"))
                return paramiko.SFTP_OK

            def open(self, path, flags, _):
                if flags != os.O_RDONLY:
                    assert server.is_writable
                    handle = paramiko.SFTPHandle(flags)
                    handle.writefile = (server.folder / path.lstrip("/")).open("wb")
                    return handle
                server.fetches.append(path)
                handle = paramiko.SFTPHandle(flags)
                handle.readfile = io.BytesIO((file := server.folder / path.lstrip("/")).read_bytes())
                server.on_open(file)
                return handle

        def accept(listener):
            with suppress(OSError):
                while True:
                    self._transports.append(transport := paramiko.Transport(listener.accept()[0]))
                    for key in self.keys:
                        transport.add_server_key(key)
                    transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
                    transport.start_server(threading.Event(), Login())

        self._listener, self._transports = socket.create_server((HOST, self.port)), []
        in_background(accept, self._listener)

    def _stop(self):
        hang_up(self._listener)
        for transport in self._transports:
            transport.close()


class Ftp(Server):
    """With `style`, which spells a file's line, it has LIST and no MLSD. `lacks` are other commands that it lacks."""

    def __init__(self, folder):
        require(find_spec("pyftpdlib"), "pyftpdlib")
        super().__init__(folder)
        self.style, self.lacks, self.on_open, self.closed = None, (), id, set()

    def section(self, glob):
        return f'url = "ftp://{LOGIN}@{HOST}:{self.port}/{glob}"\n'

    def _start(self):
        from pyftpdlib import authorizers, filesystems, handlers, ioloop, servers

        server = self

        class Counted(io.BytesIO):
            def read(self, size=-1):
                block = super().read(size)
                server._count(block)
                return block

        class Files(filesystems.AbstractedFS):
            def open(self, name, mode):
                if "w" in mode:
                    return super().open(name, mode)
                server.fetches.append(self.fs2ftp(name))
                file = Counted(Path(name).read_bytes())
                file.name = name
                server.on_open(Path(name))
                return file

            def listdir(self, path):
                if self.fs2ftp(path) in server.closed:
                    raise PermissionError(13, "Permission denied")
                return super().listdir(path)

            def format_list(self, folder, names, ignore_err=True):
                if server.style in (None, "unix"):
                    return super().format_list(folder, names, ignore_err)
                return iter([f"{server.style(Path(folder, name))}\r\n".encode() for name in names])

        class Handler(handlers.FTPHandler):
            authorizer, abstracted_fs, use_sendfile, auth_failed_timeout = (
                authorizers.DummyAuthorizer(),
                Files,
                False,
                0,
            )

            def process_command(self, command, *arguments, **more):
                if command in server.lacks or (command == "MLSD" and server.style):
                    return self.respond("500 Unknown command.")
                return super().process_command(command, *arguments, **more)

        def serve(running, stopping):
            while not stopping.is_set():
                running.ioloop.loop(0.02, blocking=False)
            running.close_all()

        Handler.authorizer.add_user(USER, PASSWORD, str(self.folder), "elrdfmw" if self.is_writable else "elr")
        self._stopping = threading.Event()
        self._thread = in_background(
            serve, servers.FTPServer((HOST, self.port), Handler, ioloop.IOLoop()), self._stopping
        )

    def _stop(self):
        self._stopping.set()
        if self._thread is not threading.current_thread():
            self._thread.join()


class Http(Server):
    """Serves its folder, with index pages. `answer(handler)` answers in its place."""

    answer = None

    def section(self, glob):
        return f'url = "http://{HOST}:{self.watched_port}/{glob}"\n'

    def _start(self):
        server = self

        class Handler(SimpleHTTPRequestHandler):
            def send_head(self):
                if self.command == "GET" and not self.path.endswith("/"):
                    server.fetches.append(self.path)
                return server.answer(self) if server.answer else super().send_head()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, self.port), partial(Handler, directory=self.folder))
        self._server.handle_error = lambda *_: None
        in_background(self._server.serve_forever, 0.02)

    def _stop(self):
        self._server.shutdown()
        self._server.server_close()


class Program(Server):
    """A process, which is stopped without warning."""

    user, stop_signal = None, signal.SIGKILL

    def _run(self, *command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, user=self.user, stdout=log, stderr=log)

    def _start(self):
        self._process, deadline = self._run(*self._command()), time.monotonic() + 120
        while True:
            with suppress(Exception):
                return self._greet()
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._stop()
                pytest.fail(f"The server did not start:\n{(self.folder / 'log').read_text()}")
            time.sleep(0.1)

    def _stop(self):
        self._process.send_signal(self.stop_signal)
        self._process.wait()


class S3(Program):
    """moto keeps objects in memory, so it is given them again when it starts."""

    def __init__(self, folder):
        require(find_spec("moto") and find_spec("s3fs"), "moto or s3fs")
        super().__init__(folder)
        self._objects = {}

    @property
    def environment(self):
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": PASSWORD, "AWS_EC2_METADATA_DISABLED": "true"}
        return keys | {"AWS_ENDPOINT_URL": f"http://{HOST}:{self.watched_port}", "AWS_MAX_ATTEMPTS": "1"}

    def section(self, glob):
        return f'url = "s3://drop/{glob}"\n'

    def _command(self):
        return sys.executable, "-m", "moto.server", "--host", HOST, "--port", str(self.port)

    def _greet(self):
        import boto3

        login = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
        socket.create_connection((HOST, self.port)).close()
        self._client = boto3.client("s3", endpoint_url=f"http://{HOST}:{self.port}", **login)
        self._client.create_bucket(Bucket="drop")
        for name, content in self._objects.items():
            self.put(name, content)

    def put(self, name, content, age=None):
        self._objects[name] = content
        self._client.put_object(Bucket="drop", Key=name, Body=content)


class Database(Program):
    """Neither kind runs as root, and another user can't enter pytest's folders."""

    user = "nobody" if os.geteuid() == 0 else None

    @classmethod
    @contextmanager
    def started(cls):
        with tempfile.TemporaryDirectory(prefix="waybill-test-") as folder:
            if cls.user:
                shutil.chown(folder, cls.user)
            server = cls(Path(folder))
            assert server._run(*server._setup()).wait() == 0, (server.folder / "log").read_text()
            with server:
                yield server

    def _greet(self):
        self.connect().close()

    def execute(self, *statements):
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)


class PostgreSQL(Database):
    # This ends its other processes too, at once.
    stop_signal = signal.SIGQUIT

    @property
    def url(self):
        return f"postgresql://waybill@{HOST}:{self.watched_port}/postgres"

    def _setup(self):
        options = ("--no-sync", "--username=waybill", "--auth=trust", "--encoding=UTF8", "--locale=C")
        return find_postgres() / "initdb", *options, "data"

    def _command(self):
        where = (f"--listen_addresses={HOST}", f"--port={self.port}", "--unix_socket_directories=")
        return (
            find_postgres() / "postgres",
            "-D",
            "data",
            *where,
            "--fsync=off",
            "--timezone=Asia/Tokyo",
            "--datestyle=German",
        )

    def connect(self):
        import psycopg2

        connection = psycopg2.connect(host=HOST, port=self.port, user="waybill", dbname="postgres")
        connection.autocommit = True
        return connection


class MariaDB(Database):
    @property
    def url(self):
        return f"mysql://root@{HOST}:{self.watched_port}/test"

    def _program(self, name):
        found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        require(found and find_spec("pymysql"), f"{name} or PyMySQL")
        return found, "--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"

    def _setup(self):
        return *self._program("mariadb-install-db"), "--auth-root-authentication-method=normal"

    def _command(self):
        where = (f"--bind-address={HOST}", f"--port={self.port}", f"--socket={self.folder}/socket")
        return *self._program("mariadbd"), *where, "--default-time-zone=+09:00"

    def connect(self):
        import pymysql

        return pymysql.connect(host=HOST, port=self.port, user="root", database="test", autocommit=True)
