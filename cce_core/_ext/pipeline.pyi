from typing import final

@final
class BuiltinPass:
    @property
    def name(self) -> str: ...

def builtin_pass_named(name: str) -> BuiltinPass: ...
