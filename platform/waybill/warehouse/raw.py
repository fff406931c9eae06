"""The typed rows of each reading."""

from waybill.core.columns import FeedName
from waybill.warehouse.setup import KEY_HASH
from waybill.warehouse.writer import Writer


class Rows:
    """One reading's rows. They count for nothing until raw.readings has the reading."""

    def __init__(self, writer: Writer, feed: FeedName, reading_id: int) -> None:
        self._warehouse, self._feed, self._reading_id = writer.warehouse, feed, reading_id

    @property
    def relation(self) -> str:
        return f"(select * from raw.{self._feed} where reading_id = {self._reading_id})"

    def write(self, select: str) -> None:
        """The query gives `line`, the feed's columns and `reason`."""
        self.clear()
        key_hash = f", {KEY_HASH} as key_hash" if self._feed == "events" else ""
        self._warehouse.execute(
            f"insert into raw.{self._feed} by name select {self._reading_id} as reading_id, *{key_hash} from ({select})"
        )

    def clear(self) -> None:
        self._warehouse.execute(f"delete from raw.{self._feed} where reading_id = {self._reading_id}")

    def keep(self) -> None:
        """Make the rows last. Call it in the transaction that records the reading."""
