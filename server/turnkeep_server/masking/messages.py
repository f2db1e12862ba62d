"""Masks a protobuf message by its descriptor, so that a new field is masked without being named here."""

from google.protobuf.message import Message

from turnkeep.v1.projects_pb2 import ProjectFact
from turnkeep_server.masking.texts import masked

# What a reader has to send back to make the next call.
_ADDRESSES = frozenset(("conversation_id", "project_id", "next_page_token", "resume_token"))


def mask_message(message: Message) -> None:
    """In place. Bytes cannot be searched, so they are left out."""
    if isinstance(message, ProjectFact):
        message.text = masked(message.text, message.key)
    for field, value in message.ListFields():
        if isinstance(value, Message):
            mask_message(value)
        elif isinstance(value, bytes):
            setattr(message, field.name, b"")
        elif isinstance(value, str):
            if field.name not in _ADDRESSES:
                setattr(message, field.name, masked(value))
        elif field.message_type is None:
            if field.type in (field.TYPE_STRING, field.TYPE_BYTES):
                value[:] = [masked(each) for each in value if isinstance(each, str)]
        elif field.message_type.GetOptions().map_entry:
            labels = {masked(name): masked(text, name) for name, text in sorted(value.items())}
            value.clear()
            value.update(labels)
        else:
            for each in value:
                mask_message(each)
