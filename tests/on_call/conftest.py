import pytest

from support.on_call import SECRET, Receiver, eight_good_days, held_by_cents


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(eight_good_days, tmp_path)


@pytest.fixture
def held(prepared, tmp_path):
    return prepared(held_by_cents, tmp_path)


@pytest.fixture
def receiver(monkeypatch):
    """The server behind the URL in ALERTS."""
    receiver = Receiver()
    monkeypatch.setenv("ALERT_SERVER", receiver.address)
    monkeypatch.setenv("ALERT_TOKEN", SECRET)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield receiver
    receiver.close()
