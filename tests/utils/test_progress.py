"""Progress is a bar on a terminal, and whole lines in a log."""

import logging
import sys

import pytest

from authorprof._utils import progress
from authorprof._utils.progress import track_progress


@pytest.fixture(autouse=True)
def no_delay(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_LOG_INTERVAL_SECONDS", 0)
    caplog.set_level(logging.INFO, "authorprof")


def test_log_gets_lines_without_carriage_returns(caplog, capsys):
    assert list(track_progress(["ab", "cde"], "reading", 5, weight=len)) == ["ab", "cde"]
    assert caplog.messages == ["reading: 2 of 5", "reading: 5 of 5"]
    assert capsys.readouterr().err == ""


def test_terminal_gets_progress_bar(caplog, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(track_progress(range(3), "reading", 3)) == [0, 1, 2]
    assert "1/3" in capsys.readouterr().err
    assert caplog.messages == []
