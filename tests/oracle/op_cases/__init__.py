"""Generators of small valid uses of each defined op."""

from . import arithmetic, layers, movement, others, own  # noqa: F401  (importing registers the generators)
from .draw import GENERATORS, Draw, Use

__all__ = ["GENERATORS", "Draw", "Use"]
