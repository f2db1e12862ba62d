"""The gRPC surface: authentication, limits and statuses."""
