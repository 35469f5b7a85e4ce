"""Parameters as one vector."""

from collections.abc import Iterable

import gotensor
from gotensor._C import Tensor

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Flattens the parameters and joins them."""
    return gotensor.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Makes the parameters views of consecutive parts of vec."""
    parameters = list(parameters)
    sizes = [parameter.numel() for parameter in parameters]
    for parameter, part in zip(parameters, vec[: sum(sizes)].split(sizes), strict=True):
        parameter.data = part.view_as(parameter).data
