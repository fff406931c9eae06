"""A home's reports, captured without the shipment load."""

from dataclasses import dataclass

from typer.testing import CliRunner

from support.homes import Site, moment
from waybill.cli import app
from waybill.landing import deliveries
from waybill.publishing import reports
from waybill.warehouse import catalog
from waybill.warehouse.writer import open_writer

A = "lane,rate\nA,1\nB,2\n"
B = "lane,rate\nA,1\nC,3\n"


@dataclass(frozen=True)
class Shelf:
    site: Site

    def put(self, content, file="rates.csv"):
        return self.site.deliver(f"reports/{file}", content)

    def land(self, now=None):
        """It builds nothing, so readers get the record alone."""
        with open_writer(self.site.home, "test", moment(now)) as writer:
            landed = deliveries.land(writer, "reports")
            catalog.write(writer)
        return landed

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
        return self.site.rows(
            "select path, if(refusal is null, 'loaded', 'refused') from raw.deliveries order by delivery_id"
        )

    def downstream(self):
        folder = self.site.home.published / "reports"
        files = (file for file in folder.rglob("*") if file.is_file())
        return {file.relative_to(folder).as_posix(): file.read_bytes().decode() for file in files}
