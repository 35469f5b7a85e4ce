"""A place for the settings that programs make for PyTorch's compiler. Nothing reads them."""

suppress_errors = False
verbose = False
cache_size_limit = recompile_limit = 8
