"""Each test runs on every engine, in an empty schema. Most share the dbt project in project/."""

import json
import shutil
from pathlib import Path

import pytest

from snapshot_tools.engines import ENGINES
from snapshot_tools.projects import PACKAGE, Project


@pytest.fixture(scope="session", params=ENGINES)
def running_engine(request, tmp_path_factory):
    with ENGINES[request.param](tmp_path_factory.mktemp(request.param)) as engine:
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
