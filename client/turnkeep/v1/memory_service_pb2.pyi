from turnkeep.v1 import audit_pb2 as _audit_pb2
from turnkeep.v1 import conversation_pb2 as _conversation_pb2
from turnkeep.v1 import facts_pb2 as _facts_pb2
from turnkeep.v1 import history_pb2 as _history_pb2
from turnkeep.v1 import lease_pb2 as _lease_pb2
from turnkeep.v1 import memory_pb2 as _memory_pb2
from turnkeep.v1 import notes_pb2 as _notes_pb2
from turnkeep.v1 import projects_pb2 as _projects_pb2
from turnkeep.v1 import reply_pb2 as _reply_pb2
from turnkeep.v1 import search_pb2 as _search_pb2
from turnkeep.v1 import transfer_pb2 as _transfer_pb2
from turnkeep.v1 import watch_pb2 as _watch_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
