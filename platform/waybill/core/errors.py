"""Errors that are the user's to mend. Each message gives the cause and the remedy, and is shown without a traceback."""


class WaybillError(Exception):
    """Something failed or was refused."""

    exit_status = 1


class UsageError(WaybillError):
    """The command line or the settings are wrong."""

    exit_status = 2


class FileRefusedError(WaybillError):
    """A file can't be read without guessing. The message follows the words "<path> was refused: "."""
