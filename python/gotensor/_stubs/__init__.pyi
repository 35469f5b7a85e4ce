# What type checkers need beside _C.pyi. Nothing here exists at run time.
