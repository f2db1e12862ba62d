version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    # The comments are the API reference.
    - COMMENTS
breaking:
  use:
    - FILE
