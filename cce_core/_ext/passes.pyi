from cce_core._ext.pipeline import BuiltinPass

split_conditions: BuiltinPass

restructure_nests: BuiltinPass
