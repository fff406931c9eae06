"""Draws the files of each night of a random history: their paths, and which of them come again."""

from collections import Counter
from datetime import datetime
from random import Random

from waybill.core.columns import folder_of
from waybill.landing.file_names import sort_key
from waybill.trials.synthetic.histories.calendar import Calendar
from waybill.trials.synthetic.histories.carrier_rows import CarrierRows
from waybill.trials.synthetic.histories.contracts import Contracts
from waybill.trials.synthetic.histories.event_rows import EventRows
from waybill.trials.synthetic.histories.files import File

RESENT_SOURCE = "echo"
EVENT_SOURCES = ("events", "acme", RESENT_SOURCE)
_EVENT_FOLDERS = tuple(map(folder_of, EVENT_SOURCES))


class Inbox:
    def __init__(
        self,
        random: Random,
        calendar: Calendar,
        id_reuse_days: int | None,
        starts_calm: bool,
        contracts: Contracts | None,
    ) -> None:
        """One that `starts_calm` has a first night that raises no question, so that later files have rows to meet."""
        self._random = random
        self._starts_calm = starts_calm
        self._carriers = CarrierRows(random, calendar)
        self._events = EventRows(random, calendar, self._carriers, id_reuse_days)
        self._contracts = contracts
        self.has_invoices = contracts is not None
        self._contract_paths: list[str] = []
        self._periods = calendar.fiscal_periods()
        self._night = 0
        self._delivered: list[File] = []
        self._nights_by_path: dict[str, int] = {}
        self._unsure: set[str] = set()
        self.withdrawn: list[str] = []

    def withdrawable(self) -> list[str]:
        """Recent paths that name exactly one delivery. Older ones have few winners left to take away."""
        deliveries = Counter(file.path for file in self._delivered)
        barred = {*self.withdrawn, *self._unsure}
        return [path for path, count in deliveries.items() if count == 1 and path not in barred][-16:]

    def withdrawable_contracts(self) -> list[str]:
        return [path for path in self._contract_paths if path not in self.withdrawn]

    def lands_again(self, after_night: int) -> None:
        """Those files now land in one run, so another of two copies may be the one that is skipped."""
        self._unsure |= {path for path, night in self._nights_by_path.items() if night > after_night}

    def fill(self, now: datetime) -> tuple[File, ...]:
        self._night += 1
        files = {file.path: file for file in (*self._carrier_files(now), *self._event_files(now))}
        # A withdrawn path gets no second delivery, so that its name is still enough to restore it.
        tonight = [files[path] for path in sorted(files, key=sort_key) if path not in self.withdrawn]
        for file in tonight:
            self._nights_by_path[file.path] = self._night
            if self._is_new(file):
                self._delivered.append(file)
        self._random.shuffle(tonight)
        contracts = self._contracts.files(now) if self._contracts else []
        # The carriers' records stay, and so settle how they are spelled.
        self._contract_paths += [file.path for file in contracts if file.feed != "carriers"]
        return (*tonight, *contracts, *self._calendar_files())

    def _calendar_files(self) -> list[File]:
        """Each night adds a period, so the calendar may end before today."""
        periods = self._periods[self._night - 1 : self._night]
        return [File(f"calendar/{row.period}.csv", (row,)) for row in periods]

    def _is_new(self, file: File) -> bool:
        if file.feed == "carriers":
            rivals = [earlier for earlier in self._delivered if earlier.path == file.path][-1:]
        else:
            rivals = [earlier for earlier in self._delivered if earlier.source == file.source]
        return file.to_csv() not in [rival.to_csv() for rival in rivals]

    def _name(self, folder: str) -> str:
        """The letter makes the order of paths differ from the order in which their rows were drawn.

        Names with one letter differ only by a counter, which has more digits in some than in others.
        """
        counter = self._night * self._random.choice([100, 10_000]) + self._random.randrange(100)
        return f"{folder}/{self._random.choice('bmx')}{counter}.csv"

    def _carrier_files(self, now: datetime) -> list[File]:
        random = self._random
        files = [File(self._name("carriers"), self._carriers.sync(now)) for _ in range(random.choice([0, 1, 1, 2]))]
        if random.random() < 0.85:
            files.append(File("carriers/master.csv", self._carriers.flip()))
        earlier = [file for file in self._delivered if file.feed == "carriers"]
        if earlier and random.random() < 0.3:
            files.append(File(self._name("carriers"), random.choice(earlier).rows))
        return files

    def _event_files(self, now: datetime) -> list[File]:
        random = self._random
        self._events.start_night()
        if self._starts_calm and self._night == 1:
            return [File(self._name(folder), self._events.parcels(now, 3)) for folder in _EVENT_FOLDERS]
        # Small files, since one row is enough to make a whole file wait.
        files = [
            File(self._name(folder), self._events.draw(now, repeats=0.4 if RESENT_SOURCE in folder else 0.12))
            for folder in random.sample(_EVENT_FOLDERS * 3, 8)
        ]
        files.append(File(self._name("events/acme"), self._events.set_pieces(now)))
        earlier = [file for file in self._delivered if file.feed == "events"]
        if earlier and random.random() < 0.4:
            files.append(File(random.choice(earlier).path, self._events.draw(now, repeats=0.3)))
        if random.random() < 0.6:
            # The same bytes again: skipped within their source, and a new delivery in another.
            original = random.choice(earlier + files)
            folder = random.choice([original.path.rpartition("/")[0], random.choice(_EVENT_FOLDERS)])
            files.append(File(self._name(folder), original.rows))
        return files
