"""A statement's page and workbook, read back."""

import io
from html.parser import HTMLParser

from python_calamine import CalamineWorkbook

from support.homes import moment
from waybill.finance.statement import files_for


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.links, self.tables, self.drawn = set(), [], {}, []
        self._tag = None
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._tag = tag
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        if tag == "table":
            self._rows = self.tables[dict(attributes)["aria-label"]] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._rows[-1].append("")

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, data):
        if self._tag in ("td", "th"):
            self._rows[-1][-1] += data
        elif self._tag in ("span", "i", "li"):
            self.drawn.append(data)


def sheets(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


def statement(site, month="2026-03"):
    files, _ = files_for(site.home, month, moment("2026-06-01"))
    return files[f"statement-{month}.html"], files[f"statement-{month}.xlsx"]
