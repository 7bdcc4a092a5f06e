"""The report's folder. It is built aside and then put in place, and never touches a file that is not its own."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from readouts.export import refuse_secrets
from readouts.formats import shown
from world import BadInput

HERE = Path(__file__).parent
MANIFEST = ".moot-report"


def _embedded(data: Any) -> Markup:
    """JSON that no text inside it can break out of."""
    return Markup(to_json(data, inf_nan_mode="null").decode().replace("<", "\\u003c"))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else ", ".join(map(str, value)) if isinstance(value, list) else shown(value)


class Site:
    def __init__(self, draft: Path) -> None:
        self._draft = draft
        self._env = Environment(
            loader=FileSystemLoader(HERE / "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._env.filters.update(embedded=_embedded, cell=_cell)
        shutil.copytree(HERE / "assets", draft / "assets")

    def page(self, path: str, template: str, /, **facts: Any) -> None:
        self.file(path, self._env.get_template(f"{template}.html.j2").render(root="../" * path.count("/"), **facts))

    def file(self, path: str, text: str) -> None:
        refuse_secrets(text, path)
        (self._draft / path).parent.mkdir(parents=True, exist_ok=True)
        (self._draft / path).write_text(text, encoding="utf-8", newline="")


def _earlier_files(out: Path) -> list[Path]:
    if not out.exists():
        return []
    if not out.is_dir() or (any(out.iterdir()) and not (out / MANIFEST).is_file()):
        raise BadInput(f"{out} is neither an empty folder nor a report. Choose another --out.")
    try:
        names = json.loads((out / MANIFEST).read_text()) if (out / MANIFEST).exists() else []
        return [path for name in names if (path := (out / name).resolve()).is_relative_to(out.resolve())]
    except (ValueError, TypeError):
        raise BadInput(f"{out / MANIFEST} is damaged. Choose another --out.") from None


@contextmanager
def building(out: Path) -> Iterator[Site]:
    """An earlier report there is removed whole, so that none of its pages outlives a narrower one."""
    earlier = _earlier_files(out)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        yield Site(draft)
        names = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
        try:
            for path in earlier:
                path.unlink(missing_ok=True)
            for folder in sorted(
                {parent for path in earlier for parent in path.parents if out.resolve() in parent.parents}, reverse=True
            ):
                with suppress(OSError):  # it holds someone else's files
                    folder.rmdir()
            out.mkdir(parents=True, exist_ok=True)
            (out / MANIFEST).write_text(json.dumps(names))
            shutil.copytree(draft, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
            out.chmod(0o755)
        except OSError as error:
            raise BadInput(f"{out} cannot be written: {error}. Choose another --out.") from None
