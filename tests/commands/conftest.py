from contextlib import ExitStack

import pytest


@pytest.fixture
def open_ui():
    from support.ui import Ui
    from waybill.orchestration.launching import open_instance

    with ExitStack() as stack:
        yield lambda site: Ui(site, stack.enter_context(open_instance(site.home)))
