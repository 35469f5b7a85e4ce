"""What libraries ask about PyTorch's compiler."""


def is_compile_supported(device_type: str) -> bool:
    """False, so that libraries which would compile a slow path take their native one."""
    return False
