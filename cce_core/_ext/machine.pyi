from typing import final

@final
class MachineData:
    def __new__(cls, target: object) -> MachineData: ...
