"""An SFTP server, which is sent no login until it has shown the right key."""

import logging
import posixpath
import shutil
import stat
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import SplitResult, unquote

import paramiko

from waybill.landing.origins.offers import UnreachableError
from waybill.landing.origins.servers import SILENCE_SECONDS, Entry

KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts", "~/.ssh/known_hosts")
_KEY_TYPES = ("ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)), "rsa-sha2-512", "rsa-sha2-256")

# It would log a failed connection with a traceback, beside the cause that the run gives.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class _OtherKeyError(Exception):
    """Its argument is the fingerprint that the server offered."""


class _Only(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    def __init__(self, host_key: str) -> None:
        self._words = [word.removeprefix("MD5:").rstrip("=") for word in host_key.split()]

    def missing_host_key(self, client: object, hostname: str, key: paramiko.PKey) -> None:
        md5 = key.get_fingerprint().hex(":")
        if not {key.fingerprint, key.get_base64().rstrip("="), md5, md5.upper()}.intersection(self._words):
            raise _OtherKeyError(key.fingerprint)


class Sftp:
    def __init__(self, address: SplitResult, host_key: str | None, connections: ExitStack) -> None:
        offered: list[str] = []
        # A server has a key of each family and shows one, and a fingerprint does not say which it is of.
        for family in ("", "ed25519", "ecdsa", "rsa") if host_key else ("",):
            try:
                client = _connect(address, host_key, family, connections)
                break
            except _OtherKeyError as error:
                offered.append(str(error))
            except paramiko.BadHostKeyException as error:
                raise _refusal(error.key.fingerprint, "is not the one in known_hosts") from None
            except paramiko.ssh_exception.IncompatiblePeer:
                if not offered:
                    raise
        else:
            raise _refusal(offered[0], "is not its host_key" if host_key else "is not in known_hosts")
        self.files = client.open_sftp()
        self.files.get_channel().settimeout(SILENCE_SECONDS)

    def entries(self, folder: str) -> list[Entry]:
        return [_entry(posixpath.join(folder, each.filename), each) for each in self.files.listdir_attr(folder)]

    def look(self, name: str) -> Entry:
        entry = _entry(name, status := self.files.stat(name))
        return entry if entry.kind != "unknown" else Entry(name, "file", status.st_size, status.st_mtime)

    def fetch(self, entry: Entry, target: Path) -> bool:
        """Nothing is asked about the file once it is open, since a mailbox may have hidden it by then."""
        with self.files.open(entry.name) as remote, target.open("wb") as copy:
            remote.prefetch(entry.size_bytes or 0)
            shutil.copyfileobj(remote, copy)
        # paramiko takes a connection that closes between two requests for the end of the file.
        if self.files.get_channel().closed and target.stat().st_size != entry.size_bytes:
            raise UnreachableError("the download was cut short.")
        return True


def _connect(address: SplitResult, host_key: str | None, family: str, connections: ExitStack) -> paramiko.SSHClient:
    client = connections.enter_context(paramiko.SSHClient())
    for file in () if host_key else (Path(name).expanduser() for name in KNOWN_HOSTS):
        for line in file.read_text(errors="replace").splitlines() if file.is_file() else ():
            # paramiko's own loader gives up on the whole file at a line such as `@cert-authority ...`.
            with suppress(paramiko.hostkeys.InvalidHostKey, paramiko.SSHException, ValueError):
                if line[:1] not in "@#" and (known := paramiko.hostkeys.HostKeyEntry.from_line(line.strip())):
                    for name in known.hostnames:
                        client.get_host_keys().add(name, known.key.get_name(), known.key)
    client.set_missing_host_key_policy(_Only(host_key or ""))
    client.connect(
        address.hostname,
        address.port or 22,
        *(text and unquote(text) for text in (address.username, address.password)),
        timeout=SILENCE_SECONDS,
        disabled_algorithms={"keys": [name for name in _KEY_TYPES if family not in name]},
    )
    return client


def _refusal(fingerprint: str, fault: str) -> UnreachableError:
    return UnreachableError(
        f"the server's key {fault}, so it was sent no login. It offered {fingerprint}. "
        f'If its owner confirms that, set host_key = "{fingerprint}" in its section.'
    )


def _entry(name: str, status: paramiko.SFTPAttributes) -> Entry:
    if stat.S_ISREG(status.st_mode or 0):
        return Entry(name, "file", status.st_size, status.st_mtime)
    return Entry(name, "folder" if stat.S_ISDIR(status.st_mode or 0) else "unknown")
