"""Each test runs on several engines, in an empty schema. Most share the dbt project in project/."""

import json
import shutil
from pathlib import Path

import pytest

from snapshot_tools.engines import ENGINES, SLOW_ENGINES
from snapshot_tools.projects import PACKAGE, Project


def pytest_generate_tests(metafunc):
    if "running_engine" in metafunc.fixturenames:
        engines = [name for name in ENGINES if name not in SLOW_ENGINES]
        if hasattr(metafunc.function, "on_every_engine"):
            engines += (
                pytest.param(name, marks=[getattr(pytest.mark, name), pytest.mark.slow]) for name in SLOW_ENGINES
            )
        metafunc.parametrize("running_engine", engines, indirect=True, scope="session")


@pytest.fixture(scope="session")
def running_engine(request, tmp_path_factory):
    with ENGINES[request.param](request, tmp_path_factory) as engine:
        yield engine


@pytest.fixture
def db(running_engine):
    running_engine.reset()
    return running_engine


@pytest.fixture(scope="session")
def installed_project(running_engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(Path(__file__).parent / "project", folder, dirs_exist_ok=True)
    project = Project(folder, running_engine)
    project.write("packages.yml", json.dumps({"packages": [{"local": str(PACKAGE)}]}))
    project.invoke("deps")
    return project


@pytest.fixture
def dbt(installed_project, db):
    return installed_project


@pytest.fixture
def build_at(dbt, db):
    """Build some nodes, with the snapshots' clock at a given time."""
    db.create("clock", "moment timestamp")

    def build(moment, *selection):
        db.overwrite("clock", [(moment,)])
        dbt.build(*selection)

    return build
