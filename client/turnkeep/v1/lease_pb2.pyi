from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LeaseAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LEASE_ACTION_UNSPECIFIED: _ClassVar[LeaseAction]
    LEASE_ACTION_TAKE: _ClassVar[LeaseAction]
    LEASE_ACTION_KEEP: _ClassVar[LeaseAction]
    LEASE_ACTION_RELEASE: _ClassVar[LeaseAction]
LEASE_ACTION_UNSPECIFIED: LeaseAction
LEASE_ACTION_TAKE: LeaseAction
LEASE_ACTION_KEEP: LeaseAction
LEASE_ACTION_RELEASE: LeaseAction

class Lease(_message.Message):
    __slots__ = ("id", "action", "seconds")
    ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    id: str
    action: LeaseAction
    seconds: int
    def __init__(self, id: _Optional[str] = ..., action: _Optional[_Union[LeaseAction, str]] = ..., seconds: _Optional[int] = ...) -> None: ...

class UpdateLeaseRequest(_message.Message):
    __slots__ = ("user_id", "conversation_id", "lease")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_ID_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    conversation_id: str
    lease: Lease
    def __init__(self, user_id: _Optional[str] = ..., conversation_id: _Optional[str] = ..., lease: _Optional[_Union[Lease, _Mapping]] = ...) -> None: ...

class UpdateLeaseResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
