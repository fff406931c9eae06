"""These tests land and look at raw. They build nothing, so they need no dbt."""

import pytest

from support.homes import Site, moment
from waybill.landing import deliveries
from waybill.warehouse import raw
from waybill.warehouse.writer import open_writer


class Dock(Site):
    def writer(self, now="2026-03-20"):
        return open_writer(self.home, "test", moment(now))

    def land(self, feed="events", now="2026-03-20"):
        with self.writer(now) as writer:
            return deliveries.land(writer, feed)

    def raw(self, query):
        with self.private() as warehouse:
            return warehouse.rows(query)

    def live(self, columns, feed="events"):
        """Of the usable rows that count, in the order of landing."""
        with self.private() as record:
            rows = raw.scan(raw.files(record, self.home, feed), raw.columns(record, feed))
            return record.rows(
                f"select {columns} from {rows} inner join raw.reading_states using (reading_id) "
                "where is_live and reason is null order by delivery_order, line"
            )

    def shipments(self):
        return [shipment for (shipment,) in self.live("shipment_id")]

    def holds(self, secret):
        return any(secret.encode() in file.read_bytes() for file in self.root.rglob("*") if file.is_file())


@pytest.fixture
def dock(tmp_path):
    return Dock.create(tmp_path / "home")
