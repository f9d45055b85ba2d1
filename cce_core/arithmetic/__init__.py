"""Index arithmetic and mask rates, for use on their own."""

from cce_core._ext.arith import (
    bounds,
    can_prove,
    detect_linear_equation,
    detect_linear_equations,
    simplify,
    simplify_many,
)
from cce_core.arithmetic.masks import mask_patterns, mask_rates
from cce_core.arithmetic.substitution import substitute

__all__ = [
    "bounds",
    "can_prove",
    "detect_linear_equation",
    "detect_linear_equations",
    "mask_patterns",
    "mask_rates",
    "simplify",
    "simplify_many",
    "substitute",
]
