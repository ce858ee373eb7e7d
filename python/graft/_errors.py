"""What graft raises, besides OSError for files and TypeError for arguments."""


class Error(ValueError):
    """A model, an edit or an option is at fault."""

    __module__ = "graft"


class ErasedError(Error):
    """A node, a value or a graph was used after an edit or a pass had erased it."""

    __module__ = "graft"


class ParseError(Error):
    """Text is not in ONNX's syntax."""

    __module__ = "graft"


class TooLargeError(Error):
    """A model does not fit into one protobuf message."""


class RefusalError(TypeError):
    """The extension refuses the type or the range of an argument."""
