"""The one table from errors to gRPC statuses."""

import logging
from datetime import timedelta
from typing import Any

import grpc
from google.rpc.error_details_pb2 import ErrorInfo, RetryInfo  # type: ignore[import-untyped, unused-ignore]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped, unused-ignore]

from turnkeep_server import errors
from turnkeep_server.failures import log_failure

CODES: dict[type[Exception], grpc.StatusCode] = {
    errors.InvalidArgument: grpc.StatusCode.INVALID_ARGUMENT,
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.PermissionDenied: grpc.StatusCode.PERMISSION_DENIED,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    errors.Aborted: grpc.StatusCode.ABORTED,
    errors.FailedPrecondition: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
    errors.DataLoss: grpc.StatusCode.DATA_LOSS,
}
DOMAIN = "turnkeep"

log = logging.getLogger(__name__)


def code_of(error: Exception) -> grpc.StatusCode:
    return next((CODES[kind] for kind in type(error).__mro__ if kind in CODES), grpc.StatusCode.INTERNAL)


async def refuse(context: "grpc.aio.ServicerContext[Any, Any]", method: str, error: Exception) -> None:
    """Ends the call with the status for `error`. It never returns."""
    if not isinstance(error, errors.TurnkeepError):
        log_failure(log, method, error)
        error = errors.TurnkeepError(
            f"{method} failed with {type(error).__name__}; the server's log says where"
        )
    code = code_of(error)
    status = Status(code=code.value[0], message=str(error))
    status.details.add().Pack(ErrorInfo(reason=error.reason, domain=DOMAIN, metadata=error.facts))
    if delay := error.facts.get("retry_delay_ms"):
        status.details.add().Pack(RetryInfo(retry_delay=timedelta(milliseconds=int(delay))))
    await context.abort(code, status.message, (("grpc-status-details-bin", status.SerializeToString()),))
