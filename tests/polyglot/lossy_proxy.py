"""A proxy that loses answers, as a server does that dies after it has committed."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.harness import PATIENCE


class LossyProxy(grpc.GenericRpcHandler):
    """Forwards every call, but answers UNAVAILABLE to the first call of each method in `methods`."""

    def __init__(self, channel, methods):
        self._channel = channel
        self.yet_to_lose = set(methods)

    def service(self, details):
        def forward(request, context):
            metadata = [pair for pair in details.invocation_metadata if pair.key == "authorization"]
            call = self._channel.unary_stream(details.method)(request, metadata=metadata, timeout=PATIENCE)
            context.add_callback(call.cancel)
            if (name := details.method.rpartition("/")[2]) in self.yet_to_lose:
                self.yet_to_lose.remove(name)
                next(call)
                context.abort(grpc.StatusCode.UNAVAILABLE, "the answer was lost")
            try:
                yield from call
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata() or ())
                context.abort(error.code(), error.details())

        return grpc.unary_stream_rpc_method_handler(forward)

    @contextlib.contextmanager
    def listening(self):
        with ThreadPoolExecutor(4) as pool:
            server = grpc.server(pool, [self])
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            try:
                yield f"127.0.0.1:{port}"
            finally:
                server.stop(None).wait()
