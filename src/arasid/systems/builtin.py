from arasid.systems.base import System


class BuiltinSystem(System, frozen=True):
    pass
