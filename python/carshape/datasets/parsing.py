"""What the readers share: limits, safe parsers, and messages that say where the fault is."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import yaml
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from carshape.errors import DatasetError

MAX_BYTES, MAX_TEXT_BYTES, MAX_YAML_BYTES, MAX_DEPTH = 512 << 20, 16 << 20, 256 << 10, 64


@contextmanager
def blaming(where: object) -> Iterator[None]:
    """Turns the errors that a malformed file causes into a DatasetError that names the place."""
    try:
        yield
    except KeyError as error:
        raise DatasetError(f"{where}: {error} is missing") from None
    except RecursionError:
        raise DatasetError(f"{where}: it is nested too deeply") from None
    except DefusedXmlException:
        raise DatasetError(f"{where}: XML entities are not allowed") from None
    except (TypeError, AttributeError) as error:
        raise DatasetError(f"{where}: a value is of the wrong kind ({error})") from None
    except (DatasetError, ValueError, LookupError, OverflowError, OSError, ParseError, yaml.YAMLError) as error:
        raise DatasetError(f"{where}: {error}") from None


def _within(path: Path, limit: int) -> Path:
    if not path.is_file():
        raise DatasetError("there is no such file")
    if path.stat().st_size > limit:
        raise DatasetError(f"the file is larger than the limit of {limit / 2**20:g} MB")
    return path


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    lines = _within(path, MAX_TEXT_BYTES).read_text(encoding="utf-8-sig").splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def read_json(path: Path) -> Any:
    return json.loads(_within(path, MAX_BYTES).read_bytes())


def read_yaml(path: Path) -> Any:
    content, depth = _within(path, MAX_YAML_BYTES).read_bytes(), 0
    for event in yaml.parse(content, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
            raise DatasetError("YAML tags and aliases are not allowed")
    return yaml.load(content, yaml.BaseLoader)  # every scalar stays text, so a landmark called "no" keeps its name


def read_xml(path: Path) -> Element:
    depth = 0
    with _within(path, MAX_BYTES).open("rb") as file:
        for event, element in iterparse(file, ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise RecursionError
            root: Element = element
    return root


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    size = round(float(width or 0)), round(float(height or 0))
    return size if min(size) > 0 else None


def pick_category(found: Iterable[str], wanted: str | None) -> str:
    names = list(dict.fromkeys(found))
    if wanted in names or (wanted is None and len(names) == 1):
        return names[0] if wanted is None else wanted
    problem = "several categories have landmarks" if wanted is None else f"no category {wanted!r} has landmarks"
    raise DatasetError(
        f"{problem}; pick one of {', '.join(map(repr, names))} with category= (--category on the command line)"
    )
