from turnkeep.v1 import turn_pb2 as _turn_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Trim(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TRIM_UNSPECIFIED: _ClassVar[Trim]
    TRIM_STABLE: _ClassVar[Trim]
    TRIM_FILL: _ClassVar[Trim]

class LossKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LOSS_KIND_UNSPECIFIED: _ClassVar[LossKind]
    LOSS_KIND_UNANSWERED_CALL: _ClassVar[LossKind]
    LOSS_KIND_ORPHANED_RESULT: _ClassVar[LossKind]
    LOSS_KIND_REASONING: _ClassVar[LossKind]
    LOSS_KIND_EXCERPT: _ClassVar[LossKind]
    LOSS_KIND_UNSUPPORTED_PART: _ClassVar[LossKind]
    LOSS_KIND_CALL_ID: _ClassVar[LossKind]
    LOSS_KIND_SYSTEM_TURNS: _ClassVar[LossKind]
    LOSS_KIND_PINS: _ClassVar[LossKind]
    LOSS_KIND_FACTS: _ClassVar[LossKind]
    LOSS_KIND_SUMMARY: _ClassVar[LossKind]
TRIM_UNSPECIFIED: Trim
TRIM_STABLE: Trim
TRIM_FILL: Trim
LOSS_KIND_UNSPECIFIED: LossKind
LOSS_KIND_UNANSWERED_CALL: LossKind
LOSS_KIND_ORPHANED_RESULT: LossKind
LOSS_KIND_REASONING: LossKind
LOSS_KIND_EXCERPT: LossKind
LOSS_KIND_UNSUPPORTED_PART: LossKind
LOSS_KIND_CALL_ID: LossKind
LOSS_KIND_SYSTEM_TURNS: LossKind
LOSS_KIND_PINS: LossKind
LOSS_KIND_FACTS: LossKind
LOSS_KIND_SUMMARY: LossKind

class ContextOptions(_message.Message):
    __slots__ = ("token_budget", "reserve_tokens", "instructions", "tokenizer", "trim", "format", "query", "recall_tokens", "token_multiplier")
    TOKEN_BUDGET_FIELD_NUMBER: _ClassVar[int]
    RESERVE_TOKENS_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTIONS_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    TRIM_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RECALL_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOKEN_MULTIPLIER_FIELD_NUMBER: _ClassVar[int]
    token_budget: int
    reserve_tokens: int
    instructions: str
    tokenizer: str
    trim: Trim
    format: _turn_pb2.Format
    query: str
    recall_tokens: int
    token_multiplier: float
    def __init__(self, token_budget: _Optional[int] = ..., reserve_tokens: _Optional[int] = ..., instructions: _Optional[str] = ..., tokenizer: _Optional[str] = ..., trim: _Optional[_Union[Trim, str]] = ..., format: _Optional[_Union[_turn_pb2.Format, str]] = ..., query: _Optional[str] = ..., recall_tokens: _Optional[int] = ..., token_multiplier: _Optional[float] = ...) -> None: ...

class Context(_message.Message):
    __slots__ = ("turns", "token_count", "version", "head_seq", "over_budget", "omitted_turns", "unsummarized_turns", "recalled_seqs", "source_tokens", "request_json", "estimated", "losses")
    TURNS_FIELD_NUMBER: _ClassVar[int]
    TOKEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    HEAD_SEQ_FIELD_NUMBER: _ClassVar[int]
    OVER_BUDGET_FIELD_NUMBER: _ClassVar[int]
    OMITTED_TURNS_FIELD_NUMBER: _ClassVar[int]
    UNSUMMARIZED_TURNS_FIELD_NUMBER: _ClassVar[int]
    RECALLED_SEQS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_TOKENS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_JSON_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    turns: _containers.RepeatedCompositeFieldContainer[_turn_pb2.Turn]
    token_count: int
    version: int
    head_seq: int
    over_budget: bool
    omitted_turns: int
    unsummarized_turns: int
    recalled_seqs: _containers.RepeatedScalarFieldContainer[int]
    source_tokens: SourceTokens
    request_json: str
    estimated: bool
    losses: _containers.RepeatedCompositeFieldContainer[Loss]
    def __init__(self, turns: _Optional[_Iterable[_Union[_turn_pb2.Turn, _Mapping]]] = ..., token_count: _Optional[int] = ..., version: _Optional[int] = ..., head_seq: _Optional[int] = ..., over_budget: bool = ..., omitted_turns: _Optional[int] = ..., unsummarized_turns: _Optional[int] = ..., recalled_seqs: _Optional[_Iterable[int]] = ..., source_tokens: _Optional[_Union[SourceTokens, _Mapping]] = ..., request_json: _Optional[str] = ..., estimated: bool = ..., losses: _Optional[_Iterable[_Union[Loss, _Mapping]]] = ...) -> None: ...

class SourceTokens(_message.Message):
    __slots__ = ("history", "pins", "facts", "summary", "recall", "instructions")
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    PINS_FIELD_NUMBER: _ClassVar[int]
    FACTS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTIONS_FIELD_NUMBER: _ClassVar[int]
    history: int
    pins: int
    facts: int
    summary: int
    recall: int
    instructions: int
    def __init__(self, history: _Optional[int] = ..., pins: _Optional[int] = ..., facts: _Optional[int] = ..., summary: _Optional[int] = ..., recall: _Optional[int] = ..., instructions: _Optional[int] = ...) -> None: ...

class Loss(_message.Message):
    __slots__ = ("kind", "seq", "count")
    KIND_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    kind: LossKind
    seq: int
    count: int
    def __init__(self, kind: _Optional[_Union[LossKind, str]] = ..., seq: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...
