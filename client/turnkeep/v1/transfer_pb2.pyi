from turnkeep.v1 import conversation_pb2 as _conversation_pb2
from turnkeep.v1 import facts_pb2 as _facts_pb2
from turnkeep.v1 import notes_pb2 as _notes_pb2
from turnkeep.v1 import projects_pb2 as _projects_pb2
from turnkeep.v1 import turn_pb2 as _turn_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Record(_message.Message):
    __slots__ = ("start", "conversation", "turn", "fact", "membership", "shared_fact", "retract", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    FACT_FIELD_NUMBER: _ClassVar[int]
    MEMBERSHIP_FIELD_NUMBER: _ClassVar[int]
    SHARED_FACT_FIELD_NUMBER: _ClassVar[int]
    RETRACT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: ExportStart
    conversation: ConversationRecord
    turn: _turn_pb2.Turn
    fact: _facts_pb2.Fact
    membership: str
    shared_fact: SharedFact
    retract: bool
    end: bool
    def __init__(self, start: _Optional[_Union[ExportStart, _Mapping]] = ..., conversation: _Optional[_Union[ConversationRecord, _Mapping]] = ..., turn: _Optional[_Union[_turn_pb2.Turn, _Mapping]] = ..., fact: _Optional[_Union[_facts_pb2.Fact, _Mapping]] = ..., membership: _Optional[str] = ..., shared_fact: _Optional[_Union[SharedFact, _Mapping]] = ..., retract: bool = ..., end: bool = ...) -> None: ...

class ExportStart(_message.Message):
    __slots__ = ("user_id", "facts_enabled")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    FACTS_ENABLED_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    facts_enabled: bool
    def __init__(self, user_id: _Optional[str] = ..., facts_enabled: bool = ...) -> None: ...

class ConversationRecord(_message.Message):
    __slots__ = ("conversation", "last_seq", "decisions", "summaries")
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    conversation: _conversation_pb2.Conversation
    last_seq: int
    decisions: _containers.RepeatedCompositeFieldContainer[_notes_pb2.Decision]
    summaries: _containers.RepeatedCompositeFieldContainer[_notes_pb2.Summary]
    def __init__(self, conversation: _Optional[_Union[_conversation_pb2.Conversation, _Mapping]] = ..., last_seq: _Optional[int] = ..., decisions: _Optional[_Iterable[_Union[_notes_pb2.Decision, _Mapping]]] = ..., summaries: _Optional[_Iterable[_Union[_notes_pb2.Summary, _Mapping]]] = ...) -> None: ...

class SharedFact(_message.Message):
    __slots__ = ("project_id", "fact")
    PROJECT_ID_FIELD_NUMBER: _ClassVar[int]
    FACT_FIELD_NUMBER: _ClassVar[int]
    project_id: str
    fact: _projects_pb2.ProjectFact
    def __init__(self, project_id: _Optional[str] = ..., fact: _Optional[_Union[_projects_pb2.ProjectFact, _Mapping]] = ...) -> None: ...

class ExportUserRequest(_message.Message):
    __slots__ = ("user_id",)
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    def __init__(self, user_id: _Optional[str] = ...) -> None: ...

class ExportUserResponse(_message.Message):
    __slots__ = ("records", "fragment", "last_fragment")
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    FRAGMENT_FIELD_NUMBER: _ClassVar[int]
    LAST_FRAGMENT_FIELD_NUMBER: _ClassVar[int]
    records: _containers.RepeatedCompositeFieldContainer[Record]
    fragment: bytes
    last_fragment: bool
    def __init__(self, records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., fragment: _Optional[bytes] = ..., last_fragment: bool = ...) -> None: ...

class ImportRecordsRequest(_message.Message):
    __slots__ = ("user_id", "records", "dry_run")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    records: _containers.RepeatedCompositeFieldContainer[Record]
    dry_run: bool
    def __init__(self, user_id: _Optional[str] = ..., records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., dry_run: bool = ...) -> None: ...

class ImportRecordsResponse(_message.Message):
    __slots__ = ("added_conversations", "added_turns", "added_others", "refusals", "expired_turns")
    ADDED_CONVERSATIONS_FIELD_NUMBER: _ClassVar[int]
    ADDED_TURNS_FIELD_NUMBER: _ClassVar[int]
    ADDED_OTHERS_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_TURNS_FIELD_NUMBER: _ClassVar[int]
    added_conversations: int
    added_turns: int
    added_others: int
    refusals: _containers.RepeatedCompositeFieldContainer[Refusal]
    expired_turns: int
    def __init__(self, added_conversations: _Optional[int] = ..., added_turns: _Optional[int] = ..., added_others: _Optional[int] = ..., refusals: _Optional[_Iterable[_Union[Refusal, _Mapping]]] = ..., expired_turns: _Optional[int] = ...) -> None: ...

class Refusal(_message.Message):
    __slots__ = ("index", "reason", "message")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    index: int
    reason: str
    message: str
    def __init__(self, index: _Optional[int] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...
