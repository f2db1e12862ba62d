from turnkeep.v1 import turn_pb2 as _turn_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SearchTurnsRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "all_conversations", "query", "limit")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    ALL_CONVERSATIONS_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    all_conversations: bool
    query: str
    limit: int
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., all_conversations: bool = ..., query: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class SearchTurnsResponse(_message.Message):
    __slots__ = ("hits", "unembedded_turns")
    HITS_FIELD_NUMBER: _ClassVar[int]
    UNEMBEDDED_TURNS_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[SearchHit]
    unembedded_turns: int
    def __init__(self, hits: _Optional[_Iterable[_Union[SearchHit, _Mapping]]] = ..., unembedded_turns: _Optional[int] = ...) -> None: ...

class SearchHit(_message.Message):
    __slots__ = ("conversation_id", "seq", "score", "turn")
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    conversation_id: str
    seq: int
    score: float
    turn: _turn_pb2.Turn
    def __init__(self, conversation_id: _Optional[str] = ..., seq: _Optional[int] = ..., score: _Optional[float] = ..., turn: _Optional[_Union[_turn_pb2.Turn, _Mapping]] = ...) -> None: ...
