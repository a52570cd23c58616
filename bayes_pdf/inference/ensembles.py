"""Methods that train an ensemble instead of sampling a density. A new one is a line here."""

from typing import TypeGuard

# Each is a function (data, noise, generator, report, *, options...) -> Fit, imported when chosen.
ENSEMBLES = {
    "seed-ensemble": "bayes_pdf.inference.seed_ensemble:run_seed_ensemble",
    "network-ensemble": "bayes_pdf.inference.network_ensemble:run_network_ensemble",
}


def is_ensemble(prior: object) -> TypeGuard[str]:
    return isinstance(prior, str) and prior.lower() in ENSEMBLES
