from turnkeep.v1 import context_pb2 as _context_pb2
from turnkeep.v1 import lease_pb2 as _lease_pb2
from turnkeep.v1 import turn_pb2 as _turn_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AppendTurnRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "turns", "expected_head_seq", "project_id", "context", "parent_seq", "lease")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_HEAD_SEQ_FIELD_NUMBER: _ClassVar[int]
    PROJECT_ID_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    PARENT_SEQ_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    turns: _containers.RepeatedCompositeFieldContainer[_turn_pb2.Turn]
    expected_head_seq: int
    project_id: str
    context: _context_pb2.ContextOptions
    parent_seq: int
    lease: _lease_pb2.Lease
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., turns: _Optional[_Iterable[_Union[_turn_pb2.Turn, _Mapping]]] = ..., expected_head_seq: _Optional[int] = ..., project_id: _Optional[str] = ..., context: _Optional[_Union[_context_pb2.ContextOptions, _Mapping]] = ..., parent_seq: _Optional[int] = ..., lease: _Optional[_Union[_lease_pb2.Lease, _Mapping]] = ...) -> None: ...

class AppendTurnResponse(_message.Message):
    __slots__ = ("seqs", "version", "context", "context_too_large", "head_seq")
    SEQS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_TOO_LARGE_FIELD_NUMBER: _ClassVar[int]
    HEAD_SEQ_FIELD_NUMBER: _ClassVar[int]
    seqs: _containers.RepeatedScalarFieldContainer[int]
    version: int
    context: _context_pb2.Context
    context_too_large: bool
    head_seq: int
    def __init__(self, seqs: _Optional[_Iterable[int]] = ..., version: _Optional[int] = ..., context: _Optional[_Union[_context_pb2.Context, _Mapping]] = ..., context_too_large: bool = ..., head_seq: _Optional[int] = ...) -> None: ...

class GetContextRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "options")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    options: _context_pb2.ContextOptions
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., options: _Optional[_Union[_context_pb2.ContextOptions, _Mapping]] = ...) -> None: ...

class GetContextResponse(_message.Message):
    __slots__ = ("context",)
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    context: _context_pb2.Context
    def __init__(self, context: _Optional[_Union[_context_pb2.Context, _Mapping]] = ...) -> None: ...

class StreamContextRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "options")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    options: _context_pb2.ContextOptions
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., options: _Optional[_Union[_context_pb2.ContextOptions, _Mapping]] = ...) -> None: ...

class StreamContextResponse(_message.Message):
    __slots__ = ("context", "continues")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    context: _context_pb2.Context
    continues: bool
    def __init__(self, context: _Optional[_Union[_context_pb2.Context, _Mapping]] = ..., continues: bool = ...) -> None: ...

class ForgetRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "everything", "shared_facts")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    EVERYTHING_FIELD_NUMBER: _ClassVar[int]
    SHARED_FACTS_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    everything: bool
    shared_facts: bool
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., everything: bool = ..., shared_facts: bool = ...) -> None: ...

class ForgetResponse(_message.Message):
    __slots__ = ("existed",)
    EXISTED_FIELD_NUMBER: _ClassVar[int]
    existed: bool
    def __init__(self, existed: bool = ...) -> None: ...
