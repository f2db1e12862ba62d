"""From a failed gRPC call to the exception for it."""

from typing import Any

from google.protobuf.message import Message
from google.rpc.error_details_pb2 import ErrorInfo  # type: ignore[import-untyped, unused-ignore]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped, unused-ignore]
from grpc import StatusCode

from turnkeep import errors
from turnkeep._channel import MAX_REQUEST_BYTES

_EXCEPTIONS: dict[StatusCode, type[errors.TurnkeepError]] = {
    StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    StatusCode.NOT_FOUND: errors.NotFound,
    StatusCode.UNAUTHENTICATED: errors.Unauthenticated,
    StatusCode.PERMISSION_DENIED: errors.PermissionDenied,
    StatusCode.ABORTED: errors.Aborted,
    StatusCode.ALREADY_EXISTS: errors.AlreadyExists,
    StatusCode.FAILED_PRECONDITION: errors.FailedPrecondition,
    StatusCode.UNAVAILABLE: errors.Unavailable,
    StatusCode.DEADLINE_EXCEEDED: errors.DeadlineExceeded,
    StatusCode.RESOURCE_EXHAUSTED: errors.Overloaded,
    StatusCode.CANCELLED: errors.TransientError,
    StatusCode.DATA_LOSS: errors.DataLoss,
}


def exception_for(failure: Any, request: object, address: str) -> errors.TurnkeepError:
    """`failure` is the RpcError of either gRPC API; they share their methods but no type."""
    code, message, info = failure.code(), failure.details() or "", _error_info(failure)
    if not info.reason:
        # gRPC itself refuses an oversized message, with the status that otherwise means "try later".
        size = request.ByteSize() if isinstance(request, Message) else 0
        if code is StatusCode.RESOURCE_EXHAUSTED and size > MAX_REQUEST_BYTES:
            problem = f"is {size / 2**20:.1f} MiB; the limit is {MAX_REQUEST_BYTES >> 20} MiB. Split it."
            return errors.InvalidArgument.about("request", problem)
        if code is StatusCode.UNAVAILABLE:
            message = (
                f"cannot reach a Turnkeep server at {address}. Check that `turnkeep serve` is running "
                f"there, and that both sides agree on TLS. gRPC says: {message}"
            )
    exception = _EXCEPTIONS.get(code, errors.ServerError)
    return exception(message, code=code, reason=info.reason, metadata=info.metadata)


def _error_info(failure: Any) -> ErrorInfo:
    info = ErrorInfo()
    for name, value in failure.trailing_metadata() or ():
        if name == "grpc-status-details-bin":
            for detail in Status.FromString(value).details:
                # A detail of another type leaves `info` as it is.
                detail.Unpack(info)
    return info
