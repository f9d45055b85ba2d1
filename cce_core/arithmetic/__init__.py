"""Index arithmetic and mask rates, for use on their own."""

from cce_core._ext.arith import bounds, can_prove, detect_linear_equation, simplify
from cce_core.arithmetic.masks import mask_patterns, mask_rates
from cce_core.arithmetic.substitution import substitute

__all__ = ["bounds", "can_prove", "detect_linear_equation", "mask_patterns", "mask_rates", "simplify", "substitute"]
