"""Where deliveries come from. Each origin offers bytes under a path, or says why it can't be read."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from waybill.core.columns import feed_of, folder_of
from waybill.landing.origins import inbox, tables
from waybill.landing.origins.offers import Offer, Outage, UnreachableError
from waybill.warehouse.writer import Writer


def find(writer: Writer, feed: str, connections: ExitStack) -> Iterator[Offer | Outage]:
    """All that a dated feed has to offer. It can be copied for as long as `connections` is open."""
    in_inbox = {found.path: found for found in inbox.find(writer.home, feed)}
    yield from in_inbox.values()
    for name, source in writer.settings.sources.items():
        if source.url and feed_of(name) == feed:
            # fsspec is slow to import, and most homes have no url.
            from waybill.landing.origins import urls

            try:
                for offer in urls.find(name, source.url, connections):
                    yield replace(offer, path=f"{offer.path} (URL)") if offer.path in in_inbox else offer
            except UnreachableError as error:
                yield Outage("url", name, _url_path(name), str(error))
    for table in tables.configured(writer.settings):
        if feed_of(table.source) == feed:
            try:
                yield from tables.find(writer, table)
            except UnreachableError as error:
                yield Outage("table", table.source, table.path, str(error))


def path_of(offer: Offer) -> str:
    """The path under which its origin's outage is recorded."""
    return _url_path(offer.source) if offer.kind == "url" else offer.path


def _url_path(source: str) -> str:
    return f"{folder_of(source)} (URL)"
