"""The small functions as CasADi's scalar expressions, for which it generates C."""

from pathlib import Path
from typing import Any

import casadi
import numpy as np

from benchmarks.speed import models, quadrotor


def _constant(values: Any) -> Any:
    """With its zeros left out."""
    return casadi.sparsify(casadi.DM(np.asarray(values, float)))


def _rates(state: Any, thrusts: Any) -> Any:
    velocity, (w, x, y, z), spin = state[3:6], casadi.vertsplit(state[6:10]), state[10:]
    up = casadi.vertcat(2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y))
    force = up * casadi.sum1(thrusts) - quadrotor.DRAG * velocity
    turning = 0.5 * casadi.blockcat([[-x, -y, -z], [w, -z, y], [z, w, -x], [-y, x, w]]) @ spin
    inertia = _constant(quadrotor.INERTIA)
    torque = _constant(quadrotor.MIXER) @ thrusts - casadi.cross(spin, inertia * spin)
    acceleration = force * (1 / quadrotor.MASS) + _constant(quadrotor.GRAVITY)
    return casadi.vertcat(velocity, acceleration, turning, torque * (1 / inertia))


def _quadrotor(name: str) -> tuple[dict[str, Any], Any]:
    x, u, h = casadi.SX.sym("x", 13), casadi.SX.sym("u", 4), quadrotor.STEP
    k1 = _rates(x, u)
    k2 = _rates(x + h / 2 * k1, u)
    k3 = _rates(x + h / 2 * k2, u)
    k4 = _rates(x + h * k3, u)
    step, inputs = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4), {"x": x, "u": u}
    if name == "quadrotor_hessian":
        multipliers = casadi.SX.sym("multipliers", 13)
        return inputs | {"multipliers": multipliers}, casadi.hessian(
            casadi.dot(multipliers, step), x
        )[0]
    return inputs, step if name == "quadrotor_step" else casadi.jacobian(
        step, casadi.vertcat(x, u)
    ).T


def _kalman() -> tuple[dict[str, Any], Any]:
    transition, observation = _constant(models.TRANSITION), _constant(models.OBSERVATION)
    state, measured = casadi.SX.sym("state", 42), casadi.SX.sym("measured", 3)
    mean = transition @ state[:6]
    covariance = transition @ state[6:].reshape((6, 6)) @ transition.T + _constant(0.01 * np.eye(6))
    innovation = observation @ covariance @ observation.T + _constant(0.5 * np.eye(3))
    gain = casadi.solve(innovation, observation @ covariance).T
    mean += gain @ (measured - observation @ mean)
    after = casadi.vertcat(mean, casadi.vec(covariance - gain @ observation @ covariance))
    step = casadi.Function("step", [state, measured], [after, mean], {"cse": True})
    measurements = casadi.MX.sym("measurements", 3, 100)
    start = np.concatenate([np.zeros(6), np.eye(6).ravel()])
    return {"measurements": measurements}, step.mapaccum(100)(start, measurements)[1]


def write(name: str, path: Path) -> bool:
    """False if there is no such function. CasADi's matrices are the transposes of ours."""
    if name != "kalman" and not name.startswith("quadrotor"):
        return False
    inputs, result = _kalman() if name == "kalman" else _quadrotor(name)
    function = casadi.Function(
        "f", [*inputs.values()], [casadi.densify(result)], [*inputs], ["out"], {"cse": True}
    )
    generator = casadi.CodeGenerator(path.name, {"casadi_real": "float"})
    generator.add(function)
    path.write_text(generator.dump())
    return True
