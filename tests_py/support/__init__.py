"""What the tests share: tables of samples, ways to compare, and programs that they run."""

from pathlib import Path

SUPPORT = Path(__file__).resolve().parent
ROOT = SUPPORT.parents[1]
