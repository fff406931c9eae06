"""Where each report comes from: a file under inbox/reports/, or a link in the settings."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.landing.origins import inbox
from waybill.landing.origins.offers import AT_URL, Offer, Outage

FEED = "reports"


def link_path(name: str) -> str:
    """Stands for the link in every table and message."""
    return f"{FEED}/{name}{AT_URL}"


def name_of(path: str) -> str:
    """`reports/eu/rates.csv.gz` is the report `eu/rates`."""
    name = path.removeprefix(f"{FEED}/")
    if name.endswith(AT_URL):
        return name.removesuffix(AT_URL)
    if name.lower().endswith(".gz"):
        name = name[: -len(".gz")]
    return name.removesuffix(PurePosixPath(name).suffix)


def find(home: Home, settings: Settings) -> Iterator[Offer | Outage]:
    linked = {name: report for name, report in settings.reports.items() if report.url}
    yield from (found for found in inbox.find(home, FEED, settings) if name_of(found.path) not in linked)
    for name, report in linked.items():
        from waybill.landing.origins.links import download

        yield Offer("link", FEED, link_path(name), partial(download, home, report))


def doubts(home: Home, settings: Settings) -> Iterator[str]:
    paths = [found.path for found in inbox.find(home, FEED, settings) if isinstance(found, Offer)]
    linked = {name for name, report in settings.reports.items() if report.url}
    files = Counter(map(name_of, paths))
    for path in (path for path in paths if name_of(path) in linked):
        yield f"{path} is not read, because the report {name_of(path)} has a url."
    for name in (name for name, count in files.items() if count > 1 and name not in linked):
        yield (
            f"{files[name]} files in inbox/reports/ are the report {name}, and the last to change counts. "
            "Keep just one."
        )
    for name in (name for name in settings.reports if name not in linked and name not in files):
        yield f"The report {name} is in waybill.toml, but has no url and no file in inbox/reports/."
