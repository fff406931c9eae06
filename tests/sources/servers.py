"""An SFTP server on loopback that lets one user read one folder."""

import os
import socket
import threading
from contextlib import contextmanager, suppress

import paramiko


@contextmanager
def serve(folder, user, password):
    """Gives the port, and a list that gains each path opened."""
    opened, key, transports = [], paramiko.ECDSAKey.generate(), []

    class Login(paramiko.ServerInterface):
        def check_auth_password(self, *login):
            return paramiko.AUTH_SUCCESSFUL if login == (user, password) else paramiko.AUTH_FAILED

        def check_channel_request(self, *_):
            return paramiko.OPEN_SUCCEEDED

    class Files(paramiko.SFTPServerInterface):
        def stat(self, path):
            file = folder / path.lstrip("/")
            if not file.exists():
                return paramiko.SFTP_NO_SUCH_FILE
            return paramiko.SFTPAttributes.from_stat(file.stat(), file.name)

        def list_folder(self, path):
            if not (folder / path.lstrip("/")).is_dir():
                return paramiko.SFTP_NO_SUCH_FILE
            return [self.stat(f"{path}/{file.name}") for file in (folder / path.lstrip("/")).iterdir()]

        def open(self, path, flags, _):
            assert flags == os.O_RDONLY
            opened.append(path)
            handle = paramiko.SFTPHandle(flags)
            handle.readfile = (folder / path.lstrip("/")).open("rb")
            return handle

    def accept():
        with suppress(OSError):
            while True:
                transports.append(paramiko.Transport(listener.accept()[0]))
                transports[-1].add_server_key(key)
                transports[-1].set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
                transports[-1].start_server(threading.Event(), Login())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1], opened
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            for transport in transports:
                transport.close()
