"""Values of the domain as stored JSON, each with the number of its format.

A test reads a sample of each from a committed file. Whoever renames a field must raise the format, and
convert the older one here. What a signature freezes has schemas of its own, and does not pass this way.
"""

import json
from typing import TypeVar

from funduscope.domain.record import Record
from funduscope.errors import StoreError

FORMAT = 2
Value = TypeVar("Value", bound=Record)


def dump(value: Record) -> str:
    return f'{{"format":{FORMAT},"content":{value.model_dump_json()}}}'


def load(kind: type[Value], text: str) -> Value:
    document = json.loads(text)
    if document["format"] != FORMAT:
        raise StoreError(f"The database holds a document of format {document['format']}; upgrade Funduscope.")
    return kind.model_validate(document["content"])
