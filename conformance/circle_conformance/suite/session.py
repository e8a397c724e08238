"""Running pytest on the suite, apart from whatever the user has set up for tests of their own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pytest

from circle_conformance.suite.settings import Settings
from circle_conformance.suite.watcher import Watcher
from circle_ref import InvalidInputError

_SUITE = "circle_conformance.suite"
_UNUSED_PLUGINS = ("cacheprovider", "logging", "unraisableexception", "threadexception")
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


def run_pytest(settings: Settings, arguments: Sequence[str], watcher: Watcher) -> None:
    """The results are left in the watcher. `arguments` are the user's own for pytest."""
    has_runtime = settings.runtime.name is not None
    module, style = ("test_runtime", ["-q", "--tb=no", "-rN"]) if has_runtime else ("test_reference", ["--tb=short"])
    # By module name, so that a worker on another machine finds it.
    suite = ["-p", "xdist", "-p", f"{_SUITE}.hooks", "--pyargs", f"{_SUITE}.{module}", settings.as_option()]
    isolation = [f"--config-file={os.devnull}", "--rootdir=.", "--noconftest"]
    isolation += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS]
    quiet = ["-q", "--capture=no", "-o", "console_output_style=classic"]
    quiet += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]  # Our packages are imported before pytest starts.
    with _own_environment():
        try:
            words = [*suite, *isolation, *quiet, *style, *arguments]
            status = pytest.main(words, plugins=[watcher])
        except ImportError as error:  # of a plugin that -p names
            raise InvalidInputError(str(error)) from None
    if watcher.is_interrupted:
        raise KeyboardInterrupt
    if watcher.unusable or not (status in _FINISHED or watcher.has_stopped_early or watcher.errors):
        reason = watcher.unusable or "pytest could not run the suite, for the reason above"
        raise InvalidInputError(reason.removeprefix(f"{InvalidInputError.kind}: "))


@contextmanager
def _own_environment() -> Iterator[None]:
    """Neither variables such as PYTEST_ADDOPTS nor installed plugins may change what runs, or what passes."""
    before = dict(os.environ)
    for name in before:
        if name.startswith("PYTEST_") and name != "PYTEST_XDIST_AUTO_NUM_WORKERS":
            del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
