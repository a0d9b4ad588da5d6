from arasid.systems.base import TwoStepSystem


class NeuralSystem(TwoStepSystem, frozen=True):
    pass
