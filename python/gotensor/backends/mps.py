"""Apple's GPUs, for which there is no back end."""


def is_available() -> bool:
    """Whether an Apple GPU can be used."""
    return False


def is_built() -> bool:
    """Whether there is a back end for Apple's GPUs."""
    return False


def is_macos_or_newer(major: int, minor: int) -> bool:
    """Whether this is at least that release of macOS."""
    return False
