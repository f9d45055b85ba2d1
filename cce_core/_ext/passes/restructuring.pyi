from cce_core._ext.pipeline import BuiltinPass

restructure_nests: BuiltinPass
