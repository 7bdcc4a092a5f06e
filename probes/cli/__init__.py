"""The `moot` command. Each command imports what it needs when it runs, so that the command starts fast."""

import io
import os
import sys

import typer

from probes.cli import designing, games, reading, running, serving
from probes.runner.collector import tune_garbage_collector

app = typer.Typer(
    help="Study how language-model agents behave among others.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    running.demo,
    designing.init,
    designing.check,
    designing.hash,
    designing.freeze,
    running.launch,
    serving.serve,
    reading.readout,
    reading.contrast,
    reading.sql,
    reading.export,
    reading.report,
    reading.review,
    running.replay,
    running.fork,
    games.solve,
    games.import_,
    games.judge,
):
    app.command(command.__name__.rstrip("_"))(command)

# DuckDB and Arrow import pandas if they can, which takes longer than these commands' own work.
_WITHOUT_PANDAS = ("readout", "contrast", "sql", "export", "solve", "init")


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads take long to start, and Moot's arrays are small
    tune_garbage_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a saved table must not depend on the locale
    if sys.argv[1:2] and sys.argv[1] in _WITHOUT_PANDAS:
        sys.meta_path.insert(0, _NoPandas())
    for word in sys.argv[1:]:
        if any("\ud800" <= each <= "\udfff" for each in word):
            print(f"moot: the argument {word!a} is not UTF-8 text. Type it in a UTF-8 terminal.", file=sys.stderr)
            sys.exit(2)
    try:
        app(prog_name="moot")
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from probes.cli.printing import say
        from world.errors import BadInput, PluginError

        if not isinstance(error, (BadInput, OSError, PluginError)):
            raise
        say(f"moot: {error}")
        sys.exit(2 if isinstance(error, BadInput) else 1)
