from cce_core._ext.pipeline import BuiltinPass

emit: BuiltinPass
