"""Runtimes with planted faults: adapters, and as a script an executable on raw files."""

import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

import circle_ref
from circle_conformance import Runtime
from circle_ref.cli import driver
from circle_ref.execution.interpreter import observed_run


class Right(Runtime):
    def __init__(self, path):
        self.interpreter = circle_ref.Interpreter(circle_ref.load(path))

    def run(self, inputs):
        return self.interpreter.run(inputs)


def misbehave(model):
    """Each operator has its own way to fail. Gives the operator's name if it comes back."""
    name = model.subgraphs[0].operators[0].name
    if name == "SIN":
        os.kill(os.getpid(), signal.SIGSEGV)
    if name == "COS":
        time.sleep(600)
    if name == "EXP":
        raise NotImplementedError("no EXP here")
    return name


class Faulty(Right):
    def run(self, inputs):
        name, outputs = misbehave(self.interpreter.model), super().run(inputs)
        faults = {"NEG": [outputs[0] + 1], "ABS": [], "FLOOR": [outputs[0][:-1]]}
        return faults.get(name, outputs)


class OneStepOff(Right):
    """Every int8 result of MUL is one too small."""

    def run(self, inputs):
        def lower(event):
            if event.operator.name == "MUL":
                event.outputs[0] = np.maximum(event.outputs[0], -127) - np.int8(1)

        return observed_run(self.interpreter, inputs, None, lower)


class WrongOnlyTogether(Right):
    def run(self, inputs):
        is_whole = len(self.interpreter.model.subgraphs[0].operators) > 1
        return [np.zeros_like(output) if is_whole else output for output in super().run(inputs)]


class ForgetsActivations(Right):
    version = "7.1"

    def run(self, inputs):
        options = self.interpreter.model.subgraphs[0].operators[0].options or {}
        is_fused = options.get("fused_activation_function", "NONE") != "NONE"
        return [output + 1 if is_fused else output for output in super().run(inputs)]


class OnlyFloats(Right):
    def run(self, inputs):
        if any(each.dtype != np.float32 for each in inputs):
            raise TypeError("only float32")
        return super().run(inputs)


class AlwaysWrong(Right):
    def run(self, inputs):
        return [output[..., None] for output in super().run(inputs)]


class DiesOnItsSecondModel(Right):
    has_run = False

    def run(self, inputs):
        if DiesOnItsSecondModel.has_run:
            os.kill(os.getpid(), signal.SIGSEGV)
        DiesOnItsSecondModel.has_run = True
        return super().run(inputs)


class DamagedByNeg(Faulty):
    """As if its wrong NEG wrote out of bounds."""

    is_damaged = False

    def run(self, inputs):
        if DamagedByNeg.is_damaged:
            os.abort()
        DamagedByNeg.is_damaged = self.interpreter.model.subgraphs[0].operators[0].name == "NEG"
        return super().run(inputs)


class KillsItsParent(Right):
    """As the system does to a worker of -n when memory runs out."""

    def run(self, inputs):
        if self.interpreter.model.subgraphs[0].operators[0].name == "NEG":
            os.kill(os.getppid(), signal.SIGKILL)
        return super().run(inputs)


if __name__ == "__main__":
    name, output = misbehave(circle_ref.load(sys.argv[1])), Path(f"{sys.argv[3]}0")
    driver.main(sys.argv[1:])
    if name == "NEG":
        output.write_bytes(bytes(output.stat().st_size))
    if name == "ABS":
        output.unlink()
    if name == "FLOOR":
        output.write_bytes(output.read_bytes()[:-1])
