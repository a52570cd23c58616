"""A set of NUTS chains that share one whitening and one step size."""

import numpy as np

from bayes_pdf.inference.nuts_kernel import BLOCK, Plan, run_block
from bayes_pdf.inference.problem import Problem, potential_and_gradient
from bayes_pdf.inference.whitening import Whitening
from bayes_pdf.physics.grid import Floats
from bayes_pdf.runtime.keys import new_keys
from bayes_pdf.runtime.progress import Report
from bayes_pdf.runtime.threads import in_parallel

type Records = dict[str, np.ndarray]

FIRST_WINDOWS = (50, 100)
"""The warm-up of chains that start from the Laplace approximation."""
TARGET_ACCEPTANCES = (0.87, 0.95, 0.985, 0.995)
"""For a first run, and for each retry after divergences."""

_LAST_WINDOW = 50


class Chains:
    def __init__(
        self, problem: Problem, whitening: Whitening, count: int, generator: np.random.Generator
    ) -> None:
        self.whitening = whitening
        self.step_size = 0.3
        self._generator = generator
        self._run_block = run_block.bind(problem)
        self._whites = np.stack([_start(problem, whitening, generator) for _ in range(count)])

    def warm_up(self, windows: tuple[int, ...], target_acceptance: float) -> None:
        """Refit the whitening after each window of steps, then settle the step size."""
        for steps in windows:
            records = self._advance(Plan(self.step_size, steps, 1, target_acceptance))
            self.refit({name: values[:, steps // 5 :] for name, values in records.items()})
        self._advance(Plan(self.step_size, _LAST_WINDOW, 1, target_acceptance))

    def refit(self, records: Records) -> None:
        whites, gradients = (np.concatenate(records[name]) for name in ("white", "gradient"))
        positions = self.whitening.position(self._whites)
        self.whitening = self.whitening.refitted(whites, gradients)
        self._whites = self.whitening.white(positions)

    def sample(self, draws: int, thinning: int, report: Report, stage: str) -> Records:
        """Records of shape (chain, draw, ...)."""
        blocks = []
        for done in range(0, draws, BLOCK):
            report(f"{stage}: draw {done} of {draws}")
            blocks.append(self._advance(Plan(self.step_size, min(BLOCK, draws - done), thinning)))
        return join(blocks)

    def _advance(self, plan: Plan) -> Records:
        def advance_one(start: Floats, key: np.ndarray) -> tuple[Records, float]:
            return self._run_block(self.whitening, plan, start, key)

        keys = new_keys(self._generator, len(self._whites))
        chains, step_sizes = zip(*in_parallel(advance_one, self._whites, keys), strict=True)
        records = {name: np.stack([c[name][: plan.draws] for c in chains]) for name in chains[0]}
        self._whites = records["white"][:, -1]
        if plan.target_acceptance:
            self.step_size = float(np.exp(np.median(np.log(step_sizes))))
        return records


def join(blocks: list[Records]) -> Records:
    return {name: np.concatenate([block[name] for block in blocks], axis=1) for name in blocks[0]}


def _start(problem: Problem, whitening: Whitening, generator: np.random.Generator) -> Floats:
    """A dispersed start, pulled in where the posterior curves away from the Gaussian."""
    evaluate = potential_and_gradient.bind(problem)
    white = 1.5 * generator.standard_normal(len(whitening.centre))
    highest = evaluate(whitening.centre)[0] + 3 * len(white)
    while not evaluate(whitening.position(white))[0] < highest:
        white *= 0.7
    return white
