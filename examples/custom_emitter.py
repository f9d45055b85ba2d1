"""An emitter for an operation of your own. It gets the nest, and returns loops or instructions to put in its place."""

import numpy as np

import cce_core as cce
from cce_core import ir

SOURCE = """\
// arg x: float32[8, 50]
// arg y: float32[8, 50]
for (i, 0, 8) {
  for (j, 0, 50) {
    y[((i*50) + j)] = sigmoid(x[((i*50) + j)]):float32:PI
  }
}
"""


class SpellOutSigmoid(cce.Mutator):
    def visit_Call(self, call: ir.Call) -> ir.Expr:
        call = self.generic_visit(call)
        return 1 / (1 + cce.exp(call.args[0] * -1)) if call.name == "sigmoid" else call


def emit_sigmoid(nest: ir.Stmt, target: cce.Target) -> ir.Stmt:
    return SpellOutSigmoid()(nest)


lowered = cce.lower(cce.parse(SOURCE), emitters={"sigmoid": emit_sigmoid})

x = np.random.default_rng(0).standard_normal((8, 50), dtype=np.float32)
np.testing.assert_allclose(cce.simulate(lowered, {"x": x})["y"], 1 / (1 + np.exp(-x)), rtol=1e-5)
print(lowered.explain())
