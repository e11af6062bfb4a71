"""Reads JSON and JSON Lines files, validated against a msgspec schema."""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from hoi_perception.errors import InputError

Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Index = Annotated[int, msgspec.Meta(ge=0)]


def read_json[Document](path: Path, schema: type[Document], description: str) -> Document:
    """Return the file's one document. An error says that it is not `description`, and names the field."""
    text = _read_text(path)
    try:
        return _parse_json(text, schema)
    except ValueError as error:
        raise InputError(f"{path}: not {description}: {error}") from error


def read_json_lines[Row](path: Path, schema: type[Row]) -> Iterator[Row]:
    """Yield each non-blank line. An error names the line and the field."""
    for line_number, line in enumerate(io.StringIO(_read_text(path), newline=None), 1):
        # Concatenated files have a byte order mark at the start of each part.
        if not (line := line.removeprefix("\ufeff").strip()):
            continue
        try:
            yield _parse_json(line, schema)
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at column {error.colno}"
            raise InputError(f"{path}, line {line_number}: not one JSON object per line: {cause}") from error
        except ValueError as error:
            raise InputError(f"{path}, line {line_number}: {error}") from error


def _read_text(path: Path) -> str:
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error


def _parse_json[Value](text: str, schema: type[Value]) -> Value:
    # msgspec's own parser rejects the escaped surrogates that represent a non-UTF-8 file name.
    return msgspec.convert(json.loads(text, object_hook=_drop_null_values), schema, strict=False)


def _drop_null_values(row: dict[str, Any]) -> dict[str, Any]:
    """Table exporters write null for an absent key, so both select the field's default."""
    return {key: value for key, value in row.items() if value is not None}
