import io
import signal
import sys

import pytest

from cce_core.cli import main

# A shell ignores Ctrl-C in a background job, where the tests that send it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder, wants `status` of it, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        actual, printed = main(words), capsys.readouterr()
        assert actual == status, printed
        assert "internal error" not in printed.err
        return printed

    return run
