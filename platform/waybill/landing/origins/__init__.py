"""Where deliveries come from. Each origin offers bytes under a path, or says why it can't be read."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from waybill.core.columns import FEEDS, FeedName, feed_of, folder_of
from waybill.landing.origins import inbox, tables, urls
from waybill.landing.origins.offers import AT_URL, Offer, Outage, UnreachableError
from waybill.warehouse.writer import Writer


def find(writer: Writer, feed: FeedName, connections: ExitStack) -> Iterator[Offer | Outage]:
    """All that a dated feed has to offer. It can be copied for as long as `connections` is open."""
    in_inbox = {found.path: found for found in inbox.find(writer.home, FEEDS[feed].folder, writer.settings)}
    yield from in_inbox.values()
    for name, source in writer.settings.sources.items():
        if source.url and feed_of(name) == feed:
            try:
                for found in urls.find(name, source, connections):
                    yield replace(found, path=f"{found.path}{AT_URL}") if found.path in in_inbox else found
            except UnreachableError as error:
                yield Outage("url", name, _url_path(name), str(error))
    for table in tables.configured(writer.settings):
        if feed_of(table.source) == feed:
            try:
                yield from tables.find(writer, table, connections)
            except UnreachableError as error:
                yield Outage("table", table.source, table.path, str(error))


def path_of(offer: Offer) -> str:
    """The path under which its origin's outage is recorded."""
    return _url_path(offer.source) if offer.kind == "url" else offer.path


def _url_path(source: str) -> str:
    return f"{folder_of(source)}{AT_URL}"
