"""Where each report comes from: a file under inbox/reports/, or a URL in the settings."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.core.settings.reports import ReportSettings
from waybill.landing.inbox import InboxFile, find_files

FEED = "reports"


@dataclass(frozen=True)
class FileSource:
    name: str
    file: InboxFile

    @property
    def path(self) -> str:
        return self.file.path


@dataclass(frozen=True)
class UrlSource:
    name: str
    settings: ReportSettings

    @property
    def path(self) -> str:
        """Stands for the URL in every table and message."""
        return f"{FEED}/{self.name} (URL)"


Source = FileSource | UrlSource


@dataclass(frozen=True)
class Sources:
    files: list[FileSource]
    urls: list[UrlSource]
    passed_over: list[FileSource]
    """Files of reports that have a URL."""


def find_sources(home: Home, settings: Settings) -> Sources:
    urls = {name: UrlSource(name, report) for name, report in sorted(settings.reports.items()) if report.url}
    files = [FileSource(_report_name(file.path), file) for file in find_files(home, FEED)]
    return Sources(
        files=[source for source in files if source.name not in urls],
        urls=list(urls.values()),
        passed_over=[source for source in files if source.name in urls],
    )


def _report_name(path: str) -> str:
    """`reports/eu/rates.csv.gz` is the report `eu/rates`."""
    name = path.removeprefix(f"{FEED}/")
    if name.lower().endswith(".gz"):
        name = name[: -len(".gz")]
    return name.removesuffix(PurePosixPath(name).suffix)
