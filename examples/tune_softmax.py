"""Tunes softmax with Optuna, and checks the winner against NumPy. Needs `pip install optuna`."""

import numpy as np
import optuna

import cce_core as cce

ROWS, COLUMNS = 200, 3000
TRIALS = 80


def softmax() -> cce.Kernel:
    """Plain loops over GM, for any number of rows."""
    b = cce.Builder("softmax")
    rows = b.param("rows")
    x, y = b.arg("x", "float32", (rows, COLUMNS)), b.arg("y", "float32", (rows, COLUMNS))
    with b.loop(rows, name="row") as row:
        largest, total = b.alloc("largest", "float32", (1,)), b.alloc("total", "float32", (1,))
        e = b.alloc("e", "float32", (COLUMNS,))
        largest[0], total[0] = float(np.finfo("float32").min), 0.0
        with b.loop(COLUMNS, name="column") as column:
            largest[0] = cce.max(largest[0], x[row, column])
        with b.loop(COLUMNS, name="column") as column:
            e[column] = cce.exp(x[row, column] - largest[0])
            total[0] = total[0] + e[column]
        with b.loop(COLUMNS, name="column") as column:
            y[row, column] = e[column] / total[0]
    return b.kernel()


def tune(kernel: cce.Kernel) -> optuna.Study:
    def latency(trial: optuna.Trial) -> float:
        pieces = trial.suggest_int("tiles in a row", 1, 32, log=True)
        tiles = {"row": trial.suggest_int("rows in a tile", 1, 64, log=True), "column": -(-COLUMNS // pieces)}
        cores = trial.suggest_int("cores", 1, 32)
        double_buffer = trial.suggest_categorical("double buffer", [False, True])
        result = cce.sweep(kernel, tiles, params={"rows": ROWS}, cores=cores, double_buffer=double_buffer)
        if not result.feasible:
            raise optuna.TrialPruned(result.reason.item())
        trial.set_user_attr("candidate", result.best()[0])
        return float(result.latency)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(latency, n_trials=TRIALS)
    return study


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    kernel = softmax()
    best = tune(kernel).best_trial.user_attrs["candidate"]
    print(f"best of {TRIALS} trials: tiles {best['tiles']}, {best['cores']} cores, double={best['double_buffer']}")
    print(f"{best['latency']} modelled cycles of latency, {best['ub_bytes']} bytes of UB")

    built = cce.build(cce.tile(kernel, best["tiles"]), cores=best["cores"], double_buffer=best["double_buffer"])
    x = np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).astype("float32")
    y = cce.simulate(built, {"x": x}, params={"rows": ROWS})["y"]
    e = np.exp(x - x.max(axis=1, keepdims=True))
    np.testing.assert_allclose(y, e / e.sum(axis=1, keepdims=True), rtol=1e-5)
    print("the built kernel agrees with NumPy")


if __name__ == "__main__":
    main()
