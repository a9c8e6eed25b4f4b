"""Writes a program's files, and runs its tests or else its entry file. It runs inside the sandbox, like any script.

The exit status is 0 only if every file compiles and everything that was run succeeded.
"""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import inspect
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

# Not the work folder, whose files would be sent out.
ROOT = Path("/tmp/program")


def defines_tests(path: Path) -> bool:
    functions = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.FunctionDef))
    return any(function.name.startswith("test") for function in functions)


def load_tests(path: Path) -> unittest.TestSuite:
    """Its `unittest` cases, and the plain functions and classes that pytest would take."""
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None:
        sys.exit(f"{path} cannot be imported")
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    # A bare `unittest.main()` exits, perhaps with 0, before any of these tests has run.
    with contextlib.suppress(SystemExit):
        spec.loader.exec_module(module)
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    for name, value in vars(module).items():
        if name.startswith("test") and inspect.isfunction(value):
            suite.addTest(unittest.FunctionTestCase(value))
        elif name.startswith("Test") and inspect.isclass(value) and not issubclass(value, unittest.TestCase):
            methods = (getattr(value(), method) for method in vars(value) if method.startswith("test"))
            suite.addTests(map(unittest.FunctionTestCase, methods))
    if suite.countTestCases() == 0:
        sys.exit(f"No test could be loaded from {path}")
    return suite


def run_file(path: Path) -> int:
    return subprocess.run([sys.executable, "-B", "-u", path], check=False).returncode


def main(request: str) -> int:
    program = json.loads(request)
    for name, code in program["files"]:
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(code, encoding="utf-8")
    os.chdir(ROOT)
    for name, code in program["files"]:
        if name.endswith(".py"):
            compile(code, name, "exec", dont_inherit=True)

    tests = [Path(name) for name in program["tests"]]
    folders = [Path(), Path("src"), *(test.parent for test in tests)]
    sys.path[:1] = [str(ROOT / folder) for folder in folders]
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path[:2])
    if not tests:
        return run_file(Path(program["entry"]))
    suites = [test for test in tests if defines_tests(test)]
    has_passed = not any([run_file(test) for test in tests if test not in suites])
    if suites and importlib.util.find_spec("pytest"):
        has_passed &= subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", *suites], check=False).returncode == 0
    elif suites:
        has_passed &= unittest.TextTestRunner().run(unittest.TestSuite(map(load_tests, suites))).wasSuccessful()
    return 0 if has_passed else 1
