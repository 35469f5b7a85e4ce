"""A seeded fuzzer: `PYTHONPATH=tests_py python -m support.fuzz --calls 1000000 --seed 0`.

Each call is a line of Python, made from the seed and its number alone, so a finding can be run
again after `from support.fuzz.values import *`, and for a program
`from support.fuzz.running import *`.
"""
