"""An export to a folder. Its Parquet files never change, and manifest.json, which names them, is replaced last."""

import json
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from waybill.core import clock
from waybill.core.files import sha256_of
from waybill.core.sqltext import identifier, literal
from waybill.exporting import documents
from waybill.exporting.contact import Contact
from waybill.exporting.deltas import Delta
from waybill.exporting.edition import Change, Edition, State
from waybill.exporting.outcomes import Outcome
from waybill.exporting.places import Place
from waybill.exporting.tables import STATEMENTS, Table
from waybill.landing.origins.offers import UnreachableError
from waybill.warehouse import parquet

MANIFEST = "manifest.json"
CLAIM = "_waybill.json"
"""Says whose the folder is, and which documents Waybill may write there. It is written before any of them."""
KEPT_FOR_READERS = timedelta(hours=12)
"""A file that has been replaced goes with the first export after this, which is the next night's."""
SHARDS, LEAST_ROWS_TO_SHARD = 16, 200_000
"""A large day has several files, so that one corrected row rewrites little."""

_OPTIONS = "format parquet, compression zstd, compression_level 1"
"""Not the home's own, which use encodings that some BI tools can't read."""


class _File(NamedTuple):
    day: str
    shard: int | None
    size_bytes: int


class _Claim(BaseModel):
    home: str
    documents: set[str]


class _Contents(BaseModel):
    state: State | None = None
    files: dict[str, dict[str, _File]] = {}
    """By table and path."""
    documents: dict[str, tuple[str, list[str]]] = {}
    """Each period's stamp and paths."""
    replaced: dict[str, datetime] = {}


def update(edition: Edition, contact: Contact, connections: ExitStack) -> Outcome:
    return _Folder(edition, Place(edition.home, edition.section, contact, connections)).update()


@dataclass
class _Folder:
    edition: Edition
    place: Place
    rows_sent: int = 0

    def update(self) -> Outcome:
        edition, (old, is_claimed) = self.edition, self._read()
        tables = edition.tables(old.state)
        if not is_claimed:
            self._write_claim()
        folders = {
            *map(_as_path, [*old.files, *(table.name for table in tables)]),
            STATEMENTS,
            documents.DRAFTS,
            documents.CLAIM_FILES,
        }
        self._sizes = self.place.sizes(folders | {posixpath.dirname(path) for path in old.replaced})

        changes = [edition.change(table, old.state) for table in tables]
        new = _Contents(
            files={each.table.name: self._send(each, old.files.get(each.table.name, {})) for each in changes}
        )
        new.documents = dict(self._send_documents(old))
        now, present = clock.real_now(), {path for files in new.files.values() for path in files}
        # What a killed export left is among these.
        is_ours = re.compile(rf"{edition.home_id}-[0-9a-f]{{12}}\.parquet$").search
        replaced = {path: old.replaced.get(path, now) for path in self._sizes if is_ours(path) and path not in present}
        for path, since in replaced.items():
            if now - since < KEPT_FOR_READERS or path not in old.replaced:
                new.replaced[path] = since
            else:
                self.place.remove(path)
        is_changed = bool(self.rows_sent) or (new.files, new.documents) != (old.files, old.documents)
        new.state = edition.next_state(old.state, changes, is_changed)
        shown = sorted(path for _, paths in new.documents.values() for path in paths)
        if new != old:
            self._write_manifest(new, new.state, shown)
        if gone := self._claim.documents - {*shown}:
            for path in gone & self._sizes.keys():
                self.place.remove(path)
            self._claim.documents -= gone
            self._write_claim()
        return new.state.outcome(self.rows_sent, self.place.bytes_sent)

    def _read(self) -> tuple[_Contents, bool]:
        manifest, claim, home_id = self.place.read(MANIFEST), self.place.read(CLAIM), self.edition.home_id
        try:
            old = _Contents() if manifest is None else _Contents.model_validate(json.loads(manifest)["waybill"])
            shown = {path for _, paths in old.documents.values() for path in paths}
            self._claim = _Claim.model_validate_json(claim) if claim else _Claim(home=home_id, documents=shown)
        except (ValueError, ValidationError, KeyError, TypeError):
            raise UnreachableError(
                f"the folder has a {MANIFEST} or {CLAIM} that is not as Waybill writes it. Name another folder, or "
                "remove that file."
            ) from None
        if {self._claim.home, old.state.home if old.state else home_id} != {home_id}:
            raise UnreachableError("the folder has another home's export. Name another folder, or empty this one.")
        return old, bool(claim)

    def _send(self, change: Change, old: dict[str, _File]) -> dict[str, _File]:
        """Returns the table's present files."""
        table, days = change.table, change.sent.days
        files = {path: file for path, file in old.items() if not change.is_whole and (file.day in days or not days)}
        lost = {file.day for path, file in files.items() if self._sizes.get(path) != file.size_bytes}
        due = change.days | lost
        if change.delta and change.days:
            shards = self._changed_shards(table, change.delta)
            for batch in change.batches(due - lost):
                if self._patch(change, change.delta, {day: shards[day] for day in batch}, files):
                    due -= {*batch}
        files = {path: file for path, file in files.items() if file.day not in due}
        for batch in change.batches(due):
            files |= self._write(change, table.rows(change.on(batch)), batch, ())
        if not files:
            # So that an empty table can be read like any other.
            self._copy(table.rows("false"), empty := self.edition.scratch / "empty.parquet")
            files = dict([self._upload(table, empty, "", None)])
        return dict(sorted(files.items()))

    def _changed_shards(self, table: Table, delta: Delta) -> dict[str, list[int]]:
        rows = f"(from {delta.added} union all from {delta.removed})"
        query = f"select {table.day}, list(distinct {_shard(table)}) from {rows} group by 1"
        return dict(self.edition.reader.rows(query))

    def _patch(self, change: Change, delta: Delta, shards: dict[str, list[int]], files: dict[str, _File]) -> bool:
        """Makes some days' new files from their old ones. Returns False, with nothing done, if one is damaged."""
        table, on = change.table, change.on(shards)
        old = {
            path: file for path, file in files.items() if file.day in shards and file.shard in (None, *shards[file.day])
        }
        copies = [self.edition.scratch / f"{number}.parquet" for number in range(len(old))]
        for (path, file), copy in zip(old.items(), copies, strict=True):
            self.place.get(path, file.size_bytes, copy)
            if not path.endswith(self._ending(copy)):
                return False
        rows = f"from {delta.added} where {on}"
        if copies:
            rows += f"""
                union all from {table.rows(source=parquet.read(copies))} as kept
                anti join (from {delta.removed} where {on}) as removed on {table.same_key("kept", "removed")}
            """
        sharded = {file.day for file in files.values() if file.shard is not None}
        for path in old:
            del files[path]
        files |= self._write(change, f"({rows})", list(shards), sharded)
        return True

    def _write(
        self, change: Change, rows: str, days: list[str], sharded: Collection[str]
    ) -> Iterator[tuple[str, _File]]:
        """`sharded` are the days that must stay so."""
        table, staged = change.table, self.edition.scratch / "staged"
        large = [day for day in days if day in sharded or change.rows_of([day]) >= LEAST_ROWS_TO_SHARD]
        shard = (
            f"if({change.on(large)}, {_shard(table)}, {SHARDS})" if large and table.key and table.about.by else SHARDS
        )
        # A number, since a folder's name is no place for any text.
        part = f"list_position([{', '.join(map(literal, days))}], {table.day}) * 100 + {shard}"
        self.rows_sent += self._copy(f"(select *, {part} as waybill_part from {rows})", staged, "waybill_part")
        for file in sorted(staged.glob("*/*.parquet")):
            place, number = divmod(int(file.parent.name.partition("=")[2]), 100)
            yield self._upload(table, file, days[place - 1], None if number == SHARDS else number)
        shutil.rmtree(staged, ignore_errors=True)

    def _copy(self, rows: str, target: Path, part: str | None = None) -> int:
        reader, options = self.edition.reader, f"{_OPTIONS}, partition_by ({part})" if part else _OPTIONS
        query = f"select {parquet.without_loss(reader, rows)} from {rows}"
        return int(reader.value(f"copy ({query}) to {literal(str(target))} ({options})"))

    def _upload(self, table: Table, file: Path, day: str, shard: int | None) -> tuple[str, _File]:
        """The date is in the file's name. In its folder's, pandas would take it for a second column of that name."""
        name = f"{_as_path(table.about.by)}={day}." if table.about.by and day else ""
        name += "" if shard is None else f"{shard:02}."
        path = f"{_as_path(table.name)}/{name}{self._ending(file)}"
        self.place.put(file, path)
        self._sizes[path] = file.stat().st_size
        return path, _File(day, shard, self._sizes[path])

    def _ending(self, file: Path) -> str:
        return f"{self.edition.home_id}-{sha256_of(file)[:12]}.parquet"

    def _send_documents(self, old: _Contents) -> Iterator[tuple[str, tuple[str, list[str]]]]:
        for period, wanted in sorted(documents.wanted(self.edition).items()):
            stamp, paths = old.documents.get(period, ("", []))
            if stamp != wanted.stamp or not self._sizes.keys() >= {*paths}:
                files = {f"{wanted.folder}/{name}": content for name, content in wanted.make().items()}
                if unclaimed := files.keys() - self._claim.documents:
                    if taken := unclaimed & self._sizes.keys():
                        raise UnreachableError(
                            f"the folder has a {min(taken)} that Waybill did not write. Move it away."
                        )
                    self._claim.documents |= unclaimed
                    self._write_claim()
                for path, content in files.items():
                    self._put(content, path)
                paths = sorted(files)
            yield period, (wanted.stamp, paths)

    def _write_claim(self) -> None:
        self._put(self._claim.model_dump_json().encode(), CLAIM)

    def _write_manifest(self, contents: _Contents, state: State, statements: list[str]) -> None:
        for_readers = {
            "version": state.version,
            "published_at": f"{self.edition.published_at.isoformat()}Z",
            "exported_at": f"{state.exported_at.isoformat()}Z",
            "tables": {name: list(files) for name, files in contents.files.items()},
            STATEMENTS: statements,
        }
        # Waybill's own part is long, and takes one line.
        text = f'{json.dumps(for_readers, indent=2)[:-2]},\n  "waybill": {contents.model_dump_json()}\n}}\n'
        self._put(text.encode(), MANIFEST)

    def _put(self, content: bytes, path: str) -> None:
        (file := self.edition.scratch / "document").write_bytes(content)
        self.place.put(file, path)


def _shard(table: Table) -> str:
    return f"cast(hash(hash({', '.join(map(identifier, table.key))})) % {SHARDS} as integer)"


def _as_path(name: str) -> str:
    """One step of a path, which means nothing special in a URL or a glob."""
    return re.sub(r"[^\w-]", lambda letter: f"~{ord(letter[0]):x}~", name)
