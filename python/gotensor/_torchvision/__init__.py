"""The operators of torchvision's two compiled libraries, which are built for PyTorch alone.

torchvision's own Python gives them their gradients, their shapes on the meta device and their
precision under autocast.
"""

from gotensor._torchvision import schemas
from gotensor.library import Library

# For each library's file: the namespace, and its operators with the dispatch keys that they serve.
_ANY_DEVICE = ["CompositeImplicitAutograd"]
_LIBRARIES = {
    "_C": ("torchvision", [(schemas.KERNELS, ["CPU", "CUDA"]), (schemas.QUERIES, _ANY_DEVICE)]),
    "image": ("image", [(schemas.IMAGES, _ANY_DEVICE)]),
}


def register(library_name: str) -> None:
    """Defines the operators of the library that torchvision calls "_C" or "image"."""
    if library_name not in _LIBRARIES:
        raise OSError(f"gotensor has no version of torchvision's library {library_name!r}")
    namespace, groups = _LIBRARIES[library_name]
    library = Library(namespace, "FRAGMENT")
    for operators, keys in groups:
        for schema, function in operators.items():
            name = library.define(schema)
            for key in keys:
                library.impl(name, function, key)
