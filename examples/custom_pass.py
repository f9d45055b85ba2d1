"""A pass of your own: it turns division by a constant into multiplication, which needs no vector of divisors.

The two differ in the last bit unless the constant is a power of two, so no built-in pass does this.
"""

import cce_core as cce
from cce_core import ir

SOURCE = """\
// arg x: float32[1000]
// arg y: float32[1000]
for (i, 0, 1000) {
  y[i] = (x[i]/4f)
}
"""


class MultiplyInstead(cce.Mutator):
    def visit_Div(self, node: ir.Div) -> ir.Expr:
        match node:
            case ir.Div(dividend, ir.Float(divisor)) if divisor:
                return self.visit(dividend) * (1 / divisor)
        return self.generic_visit(node)


kernel = cce.parse(SOURCE)
passes = cce.default_passes()
passes.insert(1, MultiplyInstead())
lowered = cce.lower(kernel, passes=passes)

assert cce.verify(kernel, lowered).ok
print(f"modelled cycles: {cce.estimate(cce.lower(kernel)).cycles} before, {cce.estimate(lowered).cycles} after")
