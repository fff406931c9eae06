import uuid

import pytest

from sources import servers
from support.exports import Folder, Schema
from support.homes import delivered
from support.on_call import SECRET, Receiver


def two_nights(site):
    rows = [delivered(f"S{n}", f"2026-03-0{1 + n % 3} 10:00", revenue=10, cost=4) for n in range(30)]
    site.night("2026-03-04", events=rows)
    site.deliver("events/later.csv", [delivered("S1", "2026-03-04 09:00", revenue=11, cost=4)])


@pytest.fixture
def site(prepared, tmp_path):
    """The first night is published, and the second, which moves S1 to another day, is in the inbox."""
    return prepared(two_nights, tmp_path)


@pytest.fixture(scope="package")
def postgres():
    with servers.PostgreSQL.started() as server:
        yield server


@pytest.fixture
def schema(postgres):
    return Schema(postgres, f'BI "{uuid.uuid4().hex[:6]}" %s')


@pytest.fixture
def folder(tmp_path):
    return Folder(str(tmp_path / "share"))


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    with servers.S3(tmp_path / "s3") as server:
        for name, value in (server.environment | {"no_proxy": servers.HOST}).items():
            monkeypatch.setenv(name, value)
        yield Folder("s3://drop/waybill")


@pytest.fixture
def receiver(monkeypatch):
    receiver = Receiver()
    for name, value in {"ALERT_SERVER": receiver.address, "ALERT_TOKEN": SECRET, "no_proxy": servers.HOST}.items():
        monkeypatch.setenv(name, value)
    yield receiver
    receiver.close()
