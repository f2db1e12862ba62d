from turnkeep.v1 import conversation_pb2 as _conversation_pb2
from turnkeep.v1 import turn_pb2 as _turn_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WatchConversationRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "after_version", "resume_token")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    AFTER_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    after_version: int
    resume_token: str
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., after_version: _Optional[int] = ..., resume_token: _Optional[str] = ...) -> None: ...

class WatchConversationResponse(_message.Message):
    __slots__ = ("events", "resume_token")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    resume_token: str
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("version", "appended", "chunk", "edited", "deleted_seq", "head_seq", "updated", "oversized", "off_path")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    APPENDED_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    EDITED_FIELD_NUMBER: _ClassVar[int]
    DELETED_SEQ_FIELD_NUMBER: _ClassVar[int]
    HEAD_SEQ_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    OVERSIZED_FIELD_NUMBER: _ClassVar[int]
    OFF_PATH_FIELD_NUMBER: _ClassVar[int]
    version: int
    appended: _turn_pb2.Turn
    chunk: ReplyChunk
    edited: _turn_pb2.Turn
    deleted_seq: int
    head_seq: int
    updated: _conversation_pb2.Conversation
    oversized: bool
    off_path: bool
    def __init__(self, version: _Optional[int] = ..., appended: _Optional[_Union[_turn_pb2.Turn, _Mapping]] = ..., chunk: _Optional[_Union[ReplyChunk, _Mapping]] = ..., edited: _Optional[_Union[_turn_pb2.Turn, _Mapping]] = ..., deleted_seq: _Optional[int] = ..., head_seq: _Optional[int] = ..., updated: _Optional[_Union[_conversation_pb2.Conversation, _Mapping]] = ..., oversized: bool = ..., off_path: bool = ...) -> None: ...

class ReplyChunk(_message.Message):
    __slots__ = ("turn_id", "offset", "text")
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    turn_id: str
    offset: int
    text: str
    def __init__(self, turn_id: _Optional[str] = ..., offset: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...
