from typer import Typer

from mbner.cli import options
from mbner.cli.option_groups import expand_option_groups


def test_each_group_receives_only_its_specified_options():
    calls = []

    @expand_option_groups
    def record_call(
        *, settings: options.SettingOptions, reading: options.TextOptions, jobs: options.Jobs = None
    ):
        calls.append((settings, reading, jobs))

    application = Typer()
    application.command()(record_call)
    for command_line in ("", "-k 3 --seed 0 --no-restore-case --from csv -j 2"):
        application(command_line.split(), standalone_mode=False)
    assert calls == [
        ({}, {}, None),
        ({"k": 3, "seed": 0, "restore_case": False}, {"format": "csv"}, 2),
    ]
