"""For the tests of monitors and alerts: a small good history, what the checks found, and a server to alert."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.homes import carrier, delivered, moment
from waybill.landing import deliveries
from waybill.operations.status import describe

CARRIERS = ("ACME", "BOLT", "CROW", "DART")
SECRET = "s3cret-t0ken"
ALERTS = '[alerts]\nurls = ["json://${ALERT_SERVER}/hook/${ALERT_TOKEN}"]\n'
_LATEST = "from check_results qualify run_id = max(run_id) over (partition by check_name)"


def day_of(day, carrier_id, count=100, start=0, scale=1, **more):
    return [
        delivered(
            f"{carrier_id}-{day}-{number}",
            f"2026-03-{day:02} 18:00",
            carrier=carrier_id,
            revenue=(10 + number % 5) * scale,
            **more,
        )
        for number in range(start, start + count)
    ]


def eight_good_days(site):
    """With one correction, to ACME-3-0."""
    site.deliver("events/history.csv", [row for day in range(1, 9) for name in CARRIERS for row in day_of(day, name)])
    with site.session("2026-03-09 00:30") as writer:
        deliveries.land(writer, "events")
    fix = delivered("ACME-3-0", "2026-03-03 18:00", revenue=11)
    site.deliver("events/history_fix.csv", [fix])
    site.night("2026-03-09", carriers=[carrier(name, name.title()) for name in CARRIERS])


def held_by_cents(site):
    """ACME's ninth day is in cents, with a row of the eighth."""
    eight_good_days(site)
    site.deliver("events/acme/in cents.csv", day_of(9, "ACME", 99, scale=100) + day_of(8, "ACME", 1, 100, scale=100))
    site.night("2026-03-10", events=[row for name in CARRIERS[1:] for row in day_of(9, name)])


def failures(site):
    """For each check whose last result failed: its dates, carriers and details."""
    found = {}
    for name, *failure in site.rows(
        f"select check_name, event_date, carrier_id, detail from ({_LATEST}) where not passed order by all"
    ):
        found.setdefault(name, []).append(tuple(failure))
    return found


def measured(site, check):
    return [value for (value,) in site.rows(f"select value from ({_LATEST}) where check_name = ? order by all", check)]


def status(site, now):
    return "\n".join(describe(site.home, moment(now)))


class Receiver:
    """A webhook on loopback, which repeats the secret path as servers do. `refuses(text)` may give a status."""

    def __init__(self):
        self.is_down = False
        self.refuses = lambda text: None
        self.retry_after = None
        self.attempts = 0
        self._alerts = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.attempts += 1
                text = f"{alert['title']}\n{alert['message']}"
                refusal = 503 if receiver.is_down or self.path != f"/hook/{SECRET}" else receiver.refuses(text)
                if not refusal:
                    receiver._alerts.append(text)
                self.send_response(refusal or 200)
                if refusal and receiver.retry_after:
                    self.send_header("Retry-After", receiver.retry_after)
                self.end_headers()
                self.wfile.write(self.path.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def take(self):
        """The alerts since the last call, each as its title and text."""
        return [self._alerts.pop(0) for _ in range(len(self._alerts))]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
