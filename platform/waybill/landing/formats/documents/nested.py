"""Read JSON documents of any size: the objects at the path `records`, with the fields of those around them.

An enclosing object's fields may follow its list. So the objects of each level go to a file of their own as they close,
each with the number of its children, and the files are then read side by side.
"""

import pickle
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO

import ijson

from waybill.core.errors import FileRefusedError
from waybill.core.expressions import parse
from waybill.core.wording import size
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import DAMAGE, Text
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.documents.keyed import Fields, keyed_grid
from waybill.landing.formats.grid import FLAW, KEPT_CHARACTERS, Grid
from waybill.landing.formats.headers import Header, HeaderRefusedError, match_header
from waybill.landing.formats.names import header_key, leaf_key
from waybill.landing.formats.wording import check_width, remedy, shown, toml_string

OPENS = ("start_map", "start_array")
MOST_MISSED = 20
NOT_FOUND = re.compile(r"not.?found|no (results?|shipments?|records?|tracking)\b", re.I)
RECORD_HINTS = {
    "events": (("time", "date", "occur", "happen"), ("status", "event", "code", "type", "tag")),
    "carriers": (("name",), ("id", "code")),
    "costs": (("amount", "charge", "cost", "total", "net"),),
}


def is_document(text: Text) -> bool:
    """Whether it is a list, or an object that runs on soundly past its first line. JSON Lines is neither."""
    head = text.head
    first_line = head.partition("\n")[0]
    if head.startswith("["):
        return head[1:].lstrip()[:1] in ("{", "[", "]", "")
    return first_line.strip() == "{" or (
        head.startswith("{") and not _is_sound(first_line, True) and _is_sound(head[: len(first_line) + 1000], False)
    )


def _is_sound(text: str, is_whole: bool) -> bool:
    try:
        return bool(list(_events([text], is_whole)))
    except FileRefusedError:
        return False


def read_document(text: Text, options: ReadOptions, scratch: Path) -> Grid:
    records = options.source.record_paths
    with ExitStack() as stack:
        numbers = count()
        root = _tree(records, lambda: stack.enter_context((scratch / f"level-{next(numbers)}").open("w+b")))
        document = Document(_events(text.pieces()), root)
        header, objection = Header([], {}, []), None
        if document.missed and (missed := document.first_missed(options)):
            mend = f"records = [{', '.join(map(toml_string, (*records, missed)))}]"
            objection = (
                f"it also has rows at {shown(missed)}, which records leaves out. {remedy(mend, options)} "
                f"If they are no {options.feed}, add that path to ignore_columns."
            )
        if document.record_count:
            header = match_header(list(document.names), options, records_prefix(options), is_sparse=True)
        elif (lost := root.lost_path) and not objection:
            if not _says_nothing_was_found(text, document, options):
                raise HeaderRefusedError(f"it has nothing at {shown(lost)}. {remedy('records', options)}")
            header.warnings.append(f"it has nothing at {shown(lost)}, and is read as a reply that found nothing.")
        form = {"format": "JSON document", "encoding": text.encoding}
        form |= {"records": ", ".join(records)} if records else {}
        grid = keyed_grid(enumerate(root.all_rows(), 1), header, text.path, scratch, form, "record")
        return replace(grid, objection=objection)


def records_prefix(options: ReadOptions) -> str:
    """What stands before the names of a record's own fields. Of several paths, the first names them all."""
    return _prefix(_dotted(next(iter(options.source.record_paths), "")))


def _dotted(path: str) -> str:
    return path.replace("[]", "").lstrip(".")


def _prefix(path: str) -> str:
    return f"{path}." if path else ""


@dataclass
class Level:
    """The objects at one step of a path. On the way, a list stands for its items."""

    path: str
    prefix: str
    file: BinaryIO
    onward: dict[str, "Level"] = field(default_factory=dict)
    has_records: bool = False
    is_seen: bool = False
    count: int = 0

    @property
    def lost_path(self) -> str | None:
        """The step that none of the objects before it has."""
        seen = [level for level in self.onward.values() if level.is_seen]
        if self.count and self.onward and not seen:
            return next(iter(self.onward.values())).path
        return next(filter(None, (level.lost_path for level in seen)), None)

    def all_rows(self) -> Iterator[Fields]:
        self._rewind()
        return self._rows(self.count, {})

    def _rewind(self) -> None:
        self.file.seek(0)
        for level in self.onward.values():
            level._rewind()

    def _rows(self, count: int, around: dict[str, str | bytes]) -> Iterator[Fields]:
        for _ in range(count):
            children, fields = pickle.load(self.file)
            if self.has_records or FLAW in fields:
                yield around | fields
            for name, child_count in children:
                yield from self.onward[name]._rows(child_count, around | fields)


def _tree(paths: Sequence[str], new_file: Callable[[], BinaryIO]) -> Level:
    root, ends = Level("", "", new_file()), []
    for path in paths or [""]:
        level = root
        for step in filter(None, _dotted(path).split(".")):
            name = _prefix(level.path) + step
            level = level.onward.get(step) or level.onward.setdefault(step, Level(name, f"{name}.", new_file()))
        ends.append(level)
        level.has_records, level.prefix = True, ends[0].prefix
    return root


class Document:
    """Deals the parser's events out to the levels."""

    def __init__(self, events: Iterator[tuple[str, Any]], root: Level) -> None:
        self._events = events
        self._list_names = set(_last_steps(root))
        self._passed: list[str] = []
        self.names: dict[str, None] = {}
        self.record_count = 0
        self.missed: dict[str, None] = {}
        """Lists that are named like the records' own, in an object that gave no records."""
        self.says_not_found = False
        for event, _ in events:
            self._items(event, root, 1, "")

    def first_missed(self, options: ReadOptions) -> str | None:
        ignored = set(map(_dotted, options.source.ignore_columns))
        return next((path for path in self.missed if _dotted(path) not in ignored), None)

    def _items(self, event: str, level: Level, depth: int, path: str) -> int:
        """Store the value that has just begun, and say how many objects it made."""
        _check_depth(depth)
        if event == "start_array":
            count, path = 0, path and f"{path}[]"
            while (event := next(self._events)[0]) != "end_array":
                count += self._items(event, level, depth + 1, path)
            return count
        if event == "null":
            return 0
        fields: dict[str, str | bytes] = {}
        records_before, passed_before = self.record_count, len(self._passed)
        children = self._fields(level.prefix, fields, level.onward, depth, path) if event == "start_map" else []
        if event != "start_map":
            fields[FLAW] = "the record is not a JSON object"
        self.record_count += level.has_records or FLAW in fields
        if len(self._passed) > passed_before:
            if self.record_count == records_before and len(self.missed) < MOST_MISSED:
                self.missed |= dict.fromkeys(self._passed[passed_before:])
            del self._passed[passed_before:]
        if not self.record_count:
            self.says_not_found |= any(NOT_FOUND.search(str(value)) for value in fields.values())
        pickle.dump((children, fields), level.file)
        level.count += 1
        return 1

    def _fields(
        self, prefix: str, fields: dict[str, str | bytes], onward: dict[str, Level], depth: int, path: str
    ) -> list[tuple[str, int]]:
        _check_depth(depth)
        events, names, children = self._events, self.names, []
        for event, key in events:
            if event == "end_map":
                break
            key = key.strip()[:200]
            name = prefix + key
            event, value = next(events)
            if key in onward:
                onward[key].is_seen = True
                children.append((key, self._items(event, onward[key], depth + 1, _prefix(path) + key)))
                continue
            if event == "string":
                value = value[:KEPT_CHARACTERS]
            elif event == "start_map":
                self._fields(f"{name}.", fields, {}, depth + 1, _prefix(path) + key)
                fields[name] = f"{FLAW}is a list or an object"
                continue
            elif event == "start_array":
                self._skip([*filter(None, [path]), key], depth + 1)
                value = f"{FLAW}is a list or an object"
            else:
                value = "" if value is None else str(value).lower() if event == "boolean" else str(value).encode()
            if name not in names:
                names[name] = None
                check_width(len(names))
            fields[name] = f"{FLAW}is given twice" if name in fields else value
        check_width(len(fields))
        return children

    def _skip(self, steps: list[str], depth: int) -> None:
        """Pass over the list that has just begun, noting any list of objects that is named like the records'."""
        stack: list[str | None] = [None]  # None for a list, and for an object its latest key.
        while stack:
            event, value = next(self._events)
            if event == "map_key":
                stack[-1] = value
            elif event == "start_map":
                if stack[-1] is None and (stack[-2] if len(stack) > 1 else steps[-1]) in self._list_names:
                    path = ".".join(steps) + "".join("[]" if key is None else f".{key[:200]}" for key in stack)
                    self._passed += [path] * (path not in self._passed[-MOST_MISSED:])
                stack.append("")
                _check_depth(depth + len(stack) - 1)
            elif event == "start_array":
                stack.append(None)
                _check_depth(depth + len(stack) - 1)
            elif event.startswith("end_"):
                stack.pop()


def _last_steps(level: Level) -> Iterator[str]:
    for step, onward in level.onward.items():
        yield from [step] * onward.has_records
        yield from _last_steps(onward)


def _says_nothing_was_found(text: Text, document: Document, options: ReadOptions) -> bool:
    """Whether a document without records is the service's own reply, and has no list that could be the rows."""
    source, when = options.source, {"events": "event_timestamp", "costs": "event_date"}.get(options.feed, "carrier_id")
    inputs = parse(source.expressions[when]).inputs if when in source.expressions else [source.columns.get(when, when)]
    outline = Outline(text)
    if any(set(map(leaf_key, inputs)) <= keys for path, keys in outline.keys.items() if path.endswith("[]")):
        return False
    named = {*source.columns.values(), *options.inputs, *map(_dotted, source.record_paths)}
    return document.says_not_found or any(name.partition(".")[0] in outline.paths for name in named)


class Outline:
    """The keys that a document has near its start."""

    def __init__(self, text: Text, pieces: int = 16) -> None:
        self.paths: set[str] = set()
        """Each key's, without brackets."""
        self.keys: dict[str, set[str]] = {}
        """Those of the objects at each path."""
        self.counts: Counter[str] = Counter()
        stack, key = [("", "")], ""
        with suppress(FileRefusedError):
            for event, value in _events(islice(text.pieces(), pieces), is_whole=False):
                opened, path = stack[-1]
                if event == "map_key":
                    key = value[:200]
                    self.keys.setdefault(path, set()).add(header_key(key))
                    self.paths.add(_prefix(_dotted(path)) + key)
                elif event in OPENS:
                    path = f"{path}.{key}".lstrip(".") if opened == "start_map" else path
                    stack.append((event, path + "[]" * (event == "start_array" and bool(path))))
                    self.counts[path] += event == "start_map"
                    _check_depth(len(stack))
                elif event.startswith("end_"):
                    stack.pop()


def likeliest_records(text: Text, options: ReadOptions) -> str | tuple[str, ...] | None:
    """The list of objects that looks most like the feed's rows, with any of its name and keys at another depth."""
    outline = Outline(text)
    keys, counts = outline.keys, outline.counts
    hinting = RECORD_HINTS.get(options.feed) or [(header_key(name),) for name in options.never_blank]

    def likeness(path: str) -> tuple[int, int, int]:
        hinted = sum(any(hint in key for hint in hints for key in keys[path]) for hints in hinting)
        return hinted, counts[path], len(path)

    best = max((path for path in keys if path.endswith("[]") or not path), key=likeness, default=None)
    lists = [path for path in keys if path.endswith("[]")]
    best = best or (max(lists, key=likeness) if lists and counts[""] == 1 else None)
    name = best and best.rpartition(".")[2]
    twins = [path for path in lists if best and path.rpartition(".")[2] == name and keys[path] & keys[best]]
    return tuple(sorted(twins, key=len)) if len(twins) > 1 else best


def _events(pieces: Iterable[str], is_whole: bool = True) -> Iterator[tuple[str, Any]]:
    return chain.from_iterable(_batches(pieces, is_whole))


def _batches(pieces: Iterable[str], is_whole: bool) -> Iterator[list[tuple[str, Any]]]:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    lines = waiting = 0
    try:
        for piece in filter(None, pieces):
            lines += piece.count("\n")
            parser.send(piece.replace(DAMAGE, "\\u0000").encode(errors="replace"))
            waiting = 0 if events else waiting + len(piece)
            if waiting > limits.JSON_VALUE_BYTES:
                limit = size(limits.JSON_VALUE_BYTES)
                raise FileRefusedError(f"it has a JSON value longer than the limit of {limit}. Export it without.")
            yield events
            events.clear()
        if is_whole:
            parser.close()
            yield events
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        cause, near, *_ = [*map(str.strip, said.split("\n")), ""]
        raise FileRefusedError(
            f"its JSON is damaged or cut short, at or before line {lines + 1:,}: {shown(cause)}"
            f"{f' near {shown(near)}' if near else ''}. Ask for the file again."
        ) from None
    finally:
        with suppress(ijson.JSONError, ValueError, ArithmeticError):
            parser.close()


def _check_depth(depth: int) -> None:
    if depth > limits.JSON_DEPTH:
        raise FileRefusedError(f"it is nested deeper than the limit of {limits.JSON_DEPTH} levels. Export it flat.")
