from turnkeep.v1 import lease_pb2 as _lease_pb2
from turnkeep.v1 import turn_pb2 as _turn_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StreamReplyRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "start", "chunk", "finish")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    FINISH_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    start: ReplyStart
    chunk: str
    finish: ReplyFinish
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., start: _Optional[_Union[ReplyStart, _Mapping]] = ..., chunk: _Optional[str] = ..., finish: _Optional[_Union[ReplyFinish, _Mapping]] = ...) -> None: ...

class ReplyStart(_message.Message):
    __slots__ = ("turn", "parent_seq", "expected_head_seq", "lease")
    TURN_FIELD_NUMBER: _ClassVar[int]
    PARENT_SEQ_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_HEAD_SEQ_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    turn: _turn_pb2.Turn
    parent_seq: int
    expected_head_seq: int
    lease: _lease_pb2.Lease
    def __init__(self, turn: _Optional[_Union[_turn_pb2.Turn, _Mapping]] = ..., parent_seq: _Optional[int] = ..., expected_head_seq: _Optional[int] = ..., lease: _Optional[_Union[_lease_pb2.Lease, _Mapping]] = ...) -> None: ...

class ReplyFinish(_message.Message):
    __slots__ = ("turn", "interrupted")
    TURN_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    turn: _turn_pb2.Turn
    interrupted: bool
    def __init__(self, turn: _Optional[_Union[_turn_pb2.Turn, _Mapping]] = ..., interrupted: bool = ...) -> None: ...

class StreamReplyResponse(_message.Message):
    __slots__ = ("acknowledged_chunks", "turn_id", "ended", "seq", "version", "head_seq")
    ACKNOWLEDGED_CHUNKS_FIELD_NUMBER: _ClassVar[int]
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    HEAD_SEQ_FIELD_NUMBER: _ClassVar[int]
    acknowledged_chunks: int
    turn_id: str
    ended: bool
    seq: int
    version: int
    head_seq: int
    def __init__(self, acknowledged_chunks: _Optional[int] = ..., turn_id: _Optional[str] = ..., ended: bool = ..., seq: _Optional[int] = ..., version: _Optional[int] = ..., head_seq: _Optional[int] = ...) -> None: ...
