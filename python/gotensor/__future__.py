"""Whether `Module.to` and its kin change a parameter's data, replace it, or swap its contents."""

_overwrite_module_params_on_conversion = False
_swap_module_params_on_conversion = False


def set_overwrite_module_params_on_conversion(value: bool) -> None:
    """Have conversions make new parameters, which an earlier optimizer doesn't hold."""
    global _overwrite_module_params_on_conversion
    _overwrite_module_params_on_conversion = value


def get_overwrite_module_params_on_conversion() -> bool:
    """Whether conversions make new parameters."""
    return _overwrite_module_params_on_conversion


def set_swap_module_params_on_conversion(value: bool) -> None:
    """Have conversions keep each parameter's identity, even to or from `meta`. This comes first."""
    global _swap_module_params_on_conversion
    _swap_module_params_on_conversion = value


def get_swap_module_params_on_conversion() -> bool:
    """Whether conversions swap the parameters' contents."""
    return _swap_module_params_on_conversion
