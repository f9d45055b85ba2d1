from cce_core._ext.pipeline import BuiltinPass

SIMPLIFY: BuiltinPass
