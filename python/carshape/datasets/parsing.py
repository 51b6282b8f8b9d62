"""What the readers share: limits, safe parsers, and messages that say where the fault is."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import yaml
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from carshape.errors import DatasetError, Error

MAX_BYTES, MAX_TEXT_BYTES, MAX_YAML_BYTES, MAX_DEPTH = 512 << 20, 16 << 20, 256 << 10, 64
FILES_READ = ContextVar[list[Path]]("files_read")
"""Every label file that is opened joins this list, so that no output can be put in its place."""
_NULLS = ("null", "Null", "NULL", "~", "None")


@contextmanager
def blaming(where: object) -> Iterator[None]:
    """Turns the errors that a malformed file causes into a DatasetError that names the place."""
    try:
        yield
    except KeyError as error:
        raise DatasetError(f"{where}: {error} is missing") from None
    except UnicodeDecodeError:
        raise DatasetError(f"{where}: its text is in another encoding; save it as UTF-8") from None
    except RecursionError:
        raise DatasetError(f"{where}: it is nested too deeply") from None
    except DefusedXmlException:
        raise DatasetError(f"{where}: XML entities are not allowed") from None
    except (TypeError, AttributeError) as error:
        raise DatasetError(f"{where}: a value is of the wrong kind ({error})") from None
    except (Error, ValueError, LookupError, OverflowError, OSError, ParseError, csv.Error, yaml.YAMLError) as error:
        raise DatasetError(f"{where}: {error}") from None


def _within(path: Path, limit: int) -> Path:
    if not path.is_file():
        raise DatasetError("there is no such file")
    if path.stat().st_size > limit:
        raise DatasetError(f"the file is larger than the limit of {limit / 2**20:g} MB")
    FILES_READ.get([]).append(path)
    return path


def read_lines(path: Path, *, indented: bool = False) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    lines = _within(path, MAX_TEXT_BYTES).read_text(encoding="utf-8-sig").splitlines()
    return [(number, line if indented else line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def read_table(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their numbers. Commas, semicolons or tabs may part the cells."""
    text = _within(path, MAX_BYTES).read_text(encoding="utf-8-sig")
    start = text[:100_000].splitlines()[:20]
    # The header has the most cells, and unlike the other rows it has no decimal commas.
    header = max(start, key=lambda line: len(re.findall(r"[,;\t][ \"]*[^\W\d]", line)), default="")
    rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=header.count), skipinitialspace=True)
    return [(rows.line_num, [cell.strip() for cell in row]) for row in rows if any(map(str.strip, row))]


def number(cell: str) -> float:
    """With a decimal point or comma. An empty cell is NaN."""
    return float("nan" if cell.lower() in ("", "na", "n/a", "#n/a", "null", "none", "-") else cell.replace(",", "."))


def read_json(path: Path) -> Any:
    return json.loads(_within(path, MAX_BYTES).read_bytes())


def read_yaml(path: Path) -> dict[str, Any]:
    return parse_yaml(_within(path, MAX_YAML_BYTES).read_bytes())


def parse_yaml(content: bytes) -> dict[str, Any]:
    """The top-level settings that are not null, by their names in lower case."""
    depth = 0
    for event in yaml.parse(content, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
            raise DatasetError("YAML tags and aliases are not allowed")
    settings = yaml.load(content, yaml.BaseLoader)  # every scalar stays text, so a landmark called "no" keeps its name
    return {key.lower(): value for key, value in settings.items() if value not in _NULLS}


def _as_dlib_reads(content: bytes) -> str:
    """dlib writes names byte for byte, unescaped, under a header that says ISO-8859-1 whatever they are."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("iso-8859-1")
    return re.sub(r"&(?!(amp|lt|gt|quot|apos|#\w+);)", "&amp;", text)


def read_xml(path: Path) -> Element:
    content, depth = _within(path, MAX_BYTES).read_bytes(), 0
    source = io.StringIO(_as_dlib_reads(content)) if b"<dataset" in content[:2000] else io.BytesIO(content)
    for event, element in iterparse(source, ("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > MAX_DEPTH:
            raise RecursionError
        root: Element = element
    return root


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    size = round(float(width or 0)), round(float(height or 0))
    return size if min(size) > 0 else None


def pick_categories(found: Iterable[str], wanted: str | None) -> list[str]:
    names = list(dict.fromkeys(found))
    if wanted is not None and wanted not in names:
        raise DatasetError(
            f"no object is of the category {wanted!r}; pick one of {', '.join(map(repr, names))} with category= "
            "(--category on the command line)"
        )
    return names if wanted is None else [wanted]
