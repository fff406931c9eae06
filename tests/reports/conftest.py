import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reports.shelf import Shelf


@pytest.fixture
def shelf(home):
    return Shelf(home)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        try:
            self.server.pages[self.path.partition("?")[0]](self)
        except ConnectionError:
            self.close_connection = True

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.stopping = {}, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def serve(self, path, body="", status=200, **headers):
        content = body.encode() if isinstance(body, str) else body

        def answer(handler):
            is_known = "ETag" in headers and handler.headers["If-None-Match"] == headers["ETag"]
            handler.answered = 304 if is_known else status
            handler.send_response(handler.answered)
            for name, value in ({"Content_Length": len(content)} | headers).items():
                if value is not None:
                    handler.send_header(name.replace("_", "-"), value)
            handler.end_headers()
            handler.wfile.write(b"" if is_known else content)

        self.pages[path] = answer
        return self.url + path


@pytest.fixture
def server(monkeypatch):
    """A web server on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    with Server() as started:
        threading.Thread(target=started.serve_forever, args=(0.02,), daemon=True).start()
        yield started
        started.stopping.set()
        started.shutdown()
