"""A home's reports, captured without the shipment load."""

from dataclasses import dataclass

from typer.testing import CliRunner

from support.homes import Site
from waybill.cli import app
from waybill.landing import deliveries
from waybill.publishing import reports

A = "lane,rate\nA,1\nB,2\n"
B = "lane,rate\nA,1\nC,3\n"


@dataclass(frozen=True)
class Shelf:
    site: Site

    def put(self, content, file="rates.csv"):
        return self.site.deliver(f"reports/{file}", content)

    def land(self, now=None):
        with self.site.session(now) as writer:
            return deliveries.land(writer, "reports")

    def capture(self, now=None):
        with self.site.session(now) as writer:
            reports.capture_all(writer)
            return reports.summary_lines(writer)

    def command(self, *words):
        """`waybill report WORDS`, in this process."""
        arguments = ["report", *map(str, words), "--home", str(self.site.root)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def show(self, name="rates", *words):
        return self.command("show", name, *words).stdout_bytes.decode()

    def versions(self):
        return self.site.rows("select report_name, report_version, row_count from report_versions")

    def deliveries(self):
        return self.site.rows("select path, status from deliveries")

    def downstream(self):
        folder = self.site.home.published / "reports"
        files = (file for file in folder.rglob("*") if file.is_file())
        return {file.relative_to(folder).as_posix(): file.read_bytes().decode() for file in files}
