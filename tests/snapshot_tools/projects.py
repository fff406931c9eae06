"""A user's dbt project with the package in it, run in this process."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

from dbt.cli.main import dbtRunner

PACKAGE = Path(__file__).parents[2] / "dbt_project" / "snapshot_tools"


class DbtError(Exception):
    pass


class Project:
    """Parsed once, at first use, so its files must be written by then."""

    def __init__(self, folder, engine, **settings):
        self.folder = folder
        self.manifest = None
        self.warnings = []
        project = {"name": "trial", "profile": "trial", "flags": {"send_anonymous_usage_stats": False}, **settings}
        self.write("dbt_project.yml", json.dumps(project))
        self.write("profiles.yml", json.dumps({"trial": {"target": "test", "outputs": {"test": engine.profile}}}))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def build(self, *selection):
        return self.run("build", "--select", *selection)

    def render(self, jinja):
        """Evaluate a piece of Jinja, for the sake of its errors."""
        self.run("run-operation", "evaluate", "--args", json.dumps({"jinja": jinja}))

    def run(self, *arguments):
        self.manifest = self.manifest or self.invoke("parse")
        return self.invoke(*arguments)

    def invoke(self, *arguments):
        errors = []
        self.warnings = []

        def note(event):
            if event.info.level == "error":
                errors.append(event.info.msg)
            elif event.info.name == "JinjaLogWarning":
                self.warnings.append(event.info.msg)

        # Everything is spelled out, since other tests in this process set dbt's environment variables.
        options = [f"--project-dir={self.folder}", f"--profiles-dir={self.folder}", "--target=test"]
        options += ["--log-level=none", "--log-level-file=none", f"--log-path={self.folder / 'logs'}"]
        options += ["--no-write-json", "--no-send-anonymous-usage-stats"]
        if arguments[0] != "deps":
            options.append(f"--target-path={self.folder / 'target'}")
        # `dbt deps` changes the working directory, and does not change it back.
        # dbt inspects its whole call stack several times a command, and a new thread's is far shorter than pytest's.
        with chdir(self.folder), ThreadPoolExecutor(1) as thread:
            runner = dbtRunner(self.manifest, callbacks=[note])
            outcome = thread.submit(runner.invoke, [*arguments, *options]).result()
        if not outcome.success:
            raise DbtError("\n".join([*errors, str(outcome.exception or "")]))
        return outcome.result
