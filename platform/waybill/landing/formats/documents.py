"""Read JSON documents of any size: the objects at the path `records`, with the fields of those around them.

An enclosing object's fields may follow its list. So the objects of each level go to a file of their own as they close,
each with the number of its children, and the files are then read side by side.
"""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import ijson

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import FLAW, KEPT_CHARACTERS, Grid
from waybill.landing.formats.headers import Header, HeaderRefusedError, match_header
from waybill.landing.formats.keyed import Fields, keyed_grid
from waybill.landing.formats.names import header_key
from waybill.landing.formats.text import DAMAGE, Text
from waybill.landing.formats.wording import check_width, remedy, shown

OPENS = ("start_map", "start_array")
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
    records = options.source.records or ""
    paths = list(accumulate(filter(None, records.replace("[]", "").split(".")), "{}.{}".format))
    with ExitStack() as stack:
        files = [stack.enter_context((scratch / f"level-{n}").open("w+b")) for n in range(len(paths) + 1)]
        levels = Levels(_events(text.pieces()), paths, files)
        if lost := levels.lost_path:
            raise HeaderRefusedError(f"it has nothing at {shown(lost)}. {remedy('records', options)}")
        names = list(levels.names)
        header = Header([], {}, [])
        if levels.counts[-1] or levels.has_strays:
            header = match_header(names, options, levels.prefixes[-1], is_sparse=True)
        form = {"format": "JSON document", "encoding": text.encoding} | ({"records": records} if records else {})
        return keyed_grid(enumerate(levels.rows(), 1), header, text.path, scratch, form, "record")


class Levels:
    """Level 0 has the outermost objects, and the last one the records. On the way, a list stands for its items."""

    def __init__(self, events: Iterator[tuple[str, Any]], paths: list[str], files: Sequence[BinaryIO]) -> None:
        self._events = events
        self._paths = [*paths, None]
        self._files = files
        self._seen: set[str] = set()
        self.prefixes = ["", *(f"{path}." for path in paths)]
        self.names: dict[str, None] = {}
        self.counts = [0] * len(files)
        self.has_strays = False
        for event, _ in events:
            self._items(event, 0, 1)
        lost = (path for path, count in zip(paths, self.counts, strict=False) if count and path not in self._seen)
        self.lost_path = next(lost, None)

    def rows(self) -> Iterator[Fields]:
        for file in self._files:
            file.seek(0)
        return self._rows(0, self.counts[0], {})

    def _rows(self, level: int, count: int, around: dict[str, str | bytes]) -> Iterator[Fields]:
        for _ in range(count):
            children, fields = pickle.load(self._files[level])
            if self._paths[level] is None or FLAW in fields:
                yield around | fields
            else:
                yield from self._rows(level + 1, children, around | fields)

    def _items(self, event: str, level: int, depth: int) -> int:
        """Store the value that has just begun, and say how many objects it made."""
        _check_depth(depth)
        if event == "start_array":
            count = 0
            while (event := next(self._events)[0]) != "end_array":
                count += self._items(event, level, depth + 1)
            return count
        if event == "null":
            return 0
        fields: dict[str, str | bytes] = {}
        children = self._fields(self.prefixes[level], fields, level, depth) if event == "start_map" else 0
        if event != "start_map":
            fields[FLAW], self.has_strays = "the record is not a JSON object", True
        pickle.dump((children, fields), self._files[level])
        self.counts[level] += 1
        return 1

    def _fields(self, prefix: str, fields: dict[str, str | bytes], level: int, depth: int) -> int:
        _check_depth(depth)
        events, names, onward, children = self._events, self.names, self._paths[level], 0
        for event, key in events:
            if event == "end_map":
                break
            name = prefix + key.strip()[:200]
            event, value = next(events)
            if name == onward:
                self._seen.add(name)
                children += self._items(event, level + 1, depth + 1)
                continue
            if event == "string":
                value = value[:KEPT_CHARACTERS]
            elif event == "start_map":
                self._fields(f"{name}.", fields, level, depth + 1)
                fields[name] = f"{FLAW}is a list or an object"
                continue
            elif event == "start_array":
                self._skip(depth + 1)
                value = f"{FLAW}is a list or an object"
            else:
                value = "" if value is None else str(value).lower() if event == "boolean" else str(value).encode()
            if name not in names:
                names[name] = None
                check_width(len(names))
            fields[name] = f"{FLAW}is given twice" if name in fields else value
        check_width(len(fields))
        return children

    def _skip(self, start: int) -> None:
        depth = start
        while depth >= start:
            _check_depth(depth)
            event = next(self._events)[0]
            depth += (event in OPENS) - event.startswith("end_")


def likeliest_records(text: Text, options: ReadOptions) -> str | None:
    """The list of objects, early in the document, that looks most like the feed's rows."""
    keys: dict[str, set[str]] = {}
    counts: Counter[str] = Counter()
    stack, key = [("", "")], ""
    with suppress(FileRefusedError):
        for event, value in _events(islice(text.pieces(), 16), is_whole=False):
            opened, path = stack[-1]
            if event == "map_key":
                key = value[:200]
                keys.setdefault(path, set()).add(header_key(key))
            elif event in OPENS:
                path = f"{path}.{key}".lstrip(".") if opened == "start_map" else path
                stack.append((event, path + "[]" * (event == "start_array" and bool(path))))
                counts[path] += event == "start_map"
                _check_depth(len(stack))
            elif event.startswith("end_"):
                stack.pop()

    def likeness(path: str) -> tuple[int, int, int]:
        hinted = sum(any(hint in key for hint in hints for key in keys[path]) for hints in RECORD_HINTS[options.feed])
        return hinted, counts[path], len(path)

    best = max((path for path in keys if path.endswith("[]") or not path), key=likeness, default=None)
    lists = [path for path in keys if path.endswith("[]")]
    return best or (max(lists, key=likeness) if lists and counts[""] == 1 else None)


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
                limit = limits.size_text(limits.JSON_VALUE_BYTES)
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
