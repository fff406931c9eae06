"""fsspec's SFTP, which would trust any server, on a connection to one that has shown the right key."""

from contextlib import ExitStack
from urllib.parse import SplitResult

from fsspec.implementations.sftp import SFTPFileSystem
from fsspec.spec import AbstractFileSystem

from waybill.landing.origins.servers.sftp import Sftp


class CheckedSftp(SFTPFileSystem):  # type: ignore[misc]
    def __init__(self, address: SplitResult, host_key: str | None, connections: ExitStack, **options: bool) -> None:
        AbstractFileSystem.__init__(self, **options)
        self.ftp = Sftp(address, host_key, connections).files
