"""Draws the files of each night of a random history: their paths, and which of them come again."""

from collections import Counter
from datetime import datetime
from random import Random

from waybill.core.columns import folder_of
from waybill.trials.synthetic.histories.calendar import Calendar
from waybill.trials.synthetic.histories.carrier_rows import CarrierRows
from waybill.trials.synthetic.histories.event_rows import EventRows
from waybill.trials.synthetic.histories.files import File
from waybill.trials.synthetic.histories.steps import History

RESENT_SOURCE = "echo"
EVENT_SOURCES = ("events", "acme", RESENT_SOURCE)
_EVENT_FOLDERS = tuple(map(folder_of, EVENT_SOURCES))


class Inbox:
    def __init__(self, random: Random, calendar: Calendar, settings: History) -> None:
        self._random = random
        self._carriers = CarrierRows(random, calendar)
        self._events = EventRows(random, calendar, self._carriers, settings)
        self._night = 0
        self._delivered: list[File] = []
        self.withdrawn: list[str] = []

    def withdrawable(self) -> list[str]:
        """Recent paths that name exactly one delivery. Older ones have few winners left to take away."""
        deliveries = Counter(file.path for file in self._delivered)
        return [path for path, count in deliveries.items() if count == 1 and path not in self.withdrawn][-10:]

    def fill(self, now: datetime) -> tuple[File, ...]:
        self._night += 1
        files = {file.path: file for file in (*self._carrier_files(now), *self._event_files(now))}
        # A withdrawn path gets no second delivery, so that its name is still enough to restore it.
        tonight = [files[path] for path in sorted(files) if path not in self.withdrawn]
        for file in tonight:
            if self._is_new(file):
                self._delivered.append(file)
        self._random.shuffle(tonight)
        return tuple(tonight)

    def _is_new(self, file: File) -> bool:
        if file.feed == "carriers":
            rivals = [earlier for earlier in self._delivered if earlier.path == file.path][-1:]
        else:
            rivals = [earlier for earlier in self._delivered if earlier.source == file.source]
        return file.to_csv() not in [rival.to_csv() for rival in rivals]

    def _name(self, folder: str) -> str:
        """The letter makes the order of paths differ from the order in which their rows were drawn."""
        return f"{folder}/{self._random.choice('bmx')}{self._night:03}{self._random.randrange(1000):03}.csv"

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
        files = [
            File(self._name(folder), self._events.draw(now, repeats=0.4 if RESENT_SOURCE in folder else 0.12))
            for folder in random.sample(_EVENT_FOLDERS, len(_EVENT_FOLDERS))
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
