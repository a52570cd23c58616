"""Fit jackknife and bootstrap samples of a known covariance, and the equivalent table."""

import numpy as np

import bayes_pdf as bp

TABLE = {"hadron": "pion", "flavor": "u", "power": [1, 2, 3], "scale": 2}
MEANS, ERRORS = np.array([0.261, 0.11, 0.055]), np.array([0.007, 0.008, 0.006])
COVARIANCE = np.array([[1, 0.7, 0.4], [0.7, 1, 0.6], [0.4, 0.6, 1]]) * np.outer(ERRORS, ERRORS)
CONFIGURATIONS, RESAMPLES = 200, 5000
WIDENING = (CONFIGURATIONS - 1) / (CONFIGURATIONS - len(MEANS) - 2)


def posterior(data: bp.Measurements, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the valence curve, for 0.05 < x < 0.9."""
    draws = np.asarray(bp.curve(bp.infer(data, seed=seed, progress=False), "u-"))
    draws = draws.reshape(-1, len(bp.X))[:, (bp.X > 0.05) & (bp.X < 0.9)]
    return draws.mean(axis=0), draws.std(axis=0)


def main() -> None:
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(CONFIGURATIONS, len(MEANS)))
    # Rotated so that the configurations' own mean and covariance are exactly the known ones.
    white = np.linalg.qr(noise - noise.mean(axis=0))[0]
    spread = np.sqrt(CONFIGURATIONS * (CONFIGURATIONS - 1)) * np.linalg.cholesky(COVARIANCE).T
    values = MEANS + white @ spread
    jackknife = (values.sum(axis=0) - values) / (CONFIGURATIONS - 1)
    bootstrap = rng.choice(values, (RESAMPLES, CONFIGURATIONS)).mean(axis=1)

    table = bp.read_data(TABLE | {"value": MEANS}, covariance=WIDENING * COVARIANCE)
    mean, width = posterior(table)
    cases = {
        "jackknife": (bp.read_data(TABLE, jackknife=jackknife), 0),
        "bootstrap": (bp.read_data(TABLE, bootstrap=bootstrap, configurations=CONFIGURATIONS), 0),
        "the table, another seed": (table, 1),
    }
    print(f"{'largest difference in':24}{'covariance':>12}{'mean / σ':>12}{'width':>12}")
    for name, (data, seed) in cases.items():
        covariance = data.correlation * np.outer(data.errors, data.errors) / WIDENING
        miss = abs(covariance - COVARIANCE) / np.outer(ERRORS, ERRORS)
        own_mean, own_width = posterior(data, seed)
        shift, ratio = abs(own_mean - mean) / width, abs(own_width / width - 1)
        print(f"{name:24}{miss.max():12.2g}{shift.max():12.2g}{ratio.max():12.2g}")


if __name__ == "__main__":
    main()
