"""Signals and output failures, with the command line in a process of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mbner import cli

MBNER_COMMAND = [sys.executable, "-m", "mbner"]
SENTENCE = "Ilse Varnok joined Kestrel Works in Orrin."
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")


def start_tagging(model_path, *options, **streams):
    command = [
        *MBNER_COMMAND,
        "tag",
        "-m",
        model_path,
        "--split",
        "line",
        "--from",
        "text",
        "-q",
        *options,
    ]
    return subprocess.Popen(command, stderr=subprocess.PIPE, **streams)


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_signal_preserves_previous_output_file(model_path, tmp_path, signal_number, status):
    output = tmp_path / "out.jsonl"
    assert cli.run(["tag", "-m", str(model_path), "--text", "Bram", "-o", str(output)]) == 0
    previous_output = output.read_text()
    # A test runner in the background may ignore SIGINT, which child processes inherit.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with start_tagging(model_path, "-o", output, stdin=subprocess.PIPE) as process:
        signal.signal(signal.SIGINT, previous_handler)
        while not any(path.stat().st_size for path in tmp_path.glob(".*.part")):
            process.stdin.write(f"{SENTENCE}\n".encode() * 1000)
            process.stdin.flush()
            time.sleep(0.01)
        process.send_signal(signal_number)
        assert process.communicate(timeout=30)[1] == b""
    assert process.returncode == status
    assert [path.read_text() for path in tmp_path.iterdir()] == [previous_output]


def test_broken_pipe_exits_without_message(model_path):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with start_tagging(model_path, "--text", SENTENCE, stdout=write_descriptor) as process:
        os.close(write_descriptor)
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_full_disk_is_reported_in_one_line(model_path):
    with (
        Path("/dev/full").open("w") as full_device,
        start_tagging(model_path, "--text", SENTENCE, stdout=full_device) as process,
    ):
        (line,) = process.stderr.readlines()
    assert b"disk is full" in line
    assert process.returncode == 1
