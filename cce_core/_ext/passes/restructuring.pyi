from cce_core._ext.pipeline import BuiltinPass

restructure_nests: BuiltinPass
restructure_within_tiles: BuiltinPass
