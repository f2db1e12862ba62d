"""Prints docs/api.md from a descriptor set that was compiled with `--include_source_info`."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

OPENING = """\
<!-- Generated from the comments in protos/ by `make protos`. Do not edit. -->

# API reference

Package `turnkeep.v1`, defined in [protos/](../protos/turnkeep/v1). A field marked `optional` tells unset from
zero. To generate a client, see [languages.md](languages.md)."""


class Reference:
    def __init__(self, descriptors: FileDescriptorSet) -> None:
        self._services: list[Any] = []
        self._types: dict[str, Any] = {}
        # Descriptors are not hashable, so comments are found by identity, which lasts while they are held.
        self._comments: dict[int, tuple[Any, str]] = {}
        for file in descriptors.file:
            self._services += file.service
            self._collect(file.message_type, file.enum_type, f".{file.package}")
            for location in file.source_code_info.location:
                if location.leading_comments:
                    self._keep_comment(file, location.path, location.leading_comments)

    def _collect(self, messages: Sequence[Any], enums: Sequence[Any], scope: str) -> None:
        self._types |= {f"{scope}.{each.name}": each for each in (*messages, *enums)}
        for message in messages:
            self._collect(message.nested_type, message.enum_type, f"{scope}.{message.name}")

    def _keep_comment(self, element: Any, path: Sequence[int], comment: str) -> None:
        for step in path:
            if isinstance(element, Sequence):
                element = element[step]
            else:
                element = getattr(element, element.DESCRIPTOR.fields_by_number[step].name)
        paragraphs = (" ".join(paragraph.split()) for paragraph in comment.split("\n\n"))
        self._comments[id(element)] = element, "\n\n".join(paragraphs)

    def _comment(self, element: Any) -> str:
        return self._comments.get(id(element), (None, ""))[1]

    def blocks(self) -> Iterator[str]:
        yield OPENING
        methods = [method for service in self._services for method in service.method]
        for service in self._services:
            yield f"## {service.name}"
            yield self._comment(service)
            rows = [(link(method.name), first_sentence(self._comment(method))) for method in service.method]
            yield table(("RPC", "Purpose"), rows)
            for method in service.method:
                yield from self._method(method)

        yield "## Types"
        shown = {name for method in methods for name in (method.input_type, method.output_type)}
        shown -= {field.type_name for each in self._types.values() for field in getattr(each, "field", ())}
        for name, definition in sorted(self._types.items()):
            if name in shown or is_map_entry(definition):
                continue
            yield f"### {definition.name}"
            yield self._comment(definition)
            if hasattr(definition, "value"):
                rows = [(f"`{value.name}`", self._comment(value)) for value in definition.value]
                yield table(("Value", "Meaning"), rows)
            else:
                yield table(("Field", "Type", "Meaning"), list(self._fields(definition)))

    def _method(self, method: Any) -> Iterator[str]:
        yield f"### {method.name}"
        yield self._comment(method)
        for side, name, streamed in (
            ("Request", method.input_type, method.client_streaming),
            ("Response", method.output_type, method.server_streaming),
        ):
            message = self._types[name]
            # The table's heading already says as much.
            yield re.sub(r"^The (request|response) of `\w+`\.$", "", self._comment(message))
            if message.field:
                heading = f"{side} stream" if streamed else side
                yield table((heading, "Type", "Meaning"), list(self._fields(message)))
            else:
                yield f"The {side.lower()} is empty."

    def _fields(self, message: Any) -> Iterator[tuple[str, str, str]]:
        introduced = set()
        for field in message.field:
            name = f"`{field.name}`"
            if field.HasField("oneof_index") and not field.proto3_optional:
                name = f"↳ {name}"
                if field.oneof_index not in introduced:
                    introduced.add(field.oneof_index)
                    choice = message.oneof_decl[field.oneof_index]
                    yield f"`{choice.name}`", "one of", self._comment(choice)
            yield name, self._type(field), self._comment(field)

    def _type(self, field: Any) -> str:
        definition = self._types.get(field.type_name)
        if definition is None:
            scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
            name = field.type_name.removeprefix(".") or scalar
        elif is_map_entry(definition):
            return "map of {} to {}".format(*map(self._type, definition.field))
        else:
            name = link(definition.name)
        if field.label == FieldDescriptorProto.LABEL_REPEATED:
            return f"repeated {name}"
        return f"optional {name}" if field.proto3_optional else name


def is_map_entry(definition: Any) -> bool:
    return getattr(definition.options, "map_entry", False)


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s", text)[0]


def link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|").replace("\n\n", " ") for cell in row) + " |"
        for row in (headings, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


if __name__ == "__main__":
    reference = Reference(FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes()))
    sys.stdout.buffer.write(("\n\n".join(filter(None, reference.blocks())) + "\n").encode())
