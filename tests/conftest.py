import gc
import os
import shutil

import pytest
from filelock import FileLock

from support.homes import Site
from waybill.core.home import Home
from waybill.transform.project import load_project

# As in the command: dbt makes many objects, and collecting less often saves a good part of each load.
gc.set_threshold(100_000, 20, 100)
pytest.register_assert_rewrite("support.comparison")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all of xdist's workers."""
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder


@pytest.fixture(scope="session")
def parsed_project(shared_folder):
    """Parsing takes seconds, so every home in the tests shares one result."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAYBILL_DBT_CACHE", os.environ.get("WAYBILL_DBT_CACHE", str(shared_folder / "parsed")))
        patch.delenv("WAYBILL_HOME", raising=False)
        patch.delenv("DAGSTER_HOME", raising=False)
        with FileLock(shared_folder / "parsed.lock"):
            project = load_project(Home(shared_folder / "parser").create())
        yield project


@pytest.fixture
def home(tmp_path, parsed_project):
    """An empty home."""
    return Site.create(tmp_path / "home")


@pytest.fixture(scope="session")
def prepared(shared_folder, parsed_project):
    """`prepared(fill, folder)` gives a copy of the home that `fill(site)` makes, which is made once for all tests."""

    def copy(fill, folder):
        original = shared_folder / f"{fill.__module__}.{fill.__name__}"
        with FileLock(f"{original}.lock"):
            if not original.exists():
                draft = original.with_name(f"{original.name}.draft")
                shutil.rmtree(draft, ignore_errors=True)
                fill(Site.create(draft))
                draft.rename(original)
        return Site(Home(shutil.copytree(original, folder / "home")))

    return copy
