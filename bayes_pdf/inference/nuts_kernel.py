"""One block of one chain of NumPyro's NUTS, as a single compiled program."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from numpyro.infer.hmc_util import (
    IntegratorState,
    build_tree,
    dual_averaging,
    euclidean_kinetic_energy,
    velocity_verlet,
)

from bayes_pdf.inference.problem import Problem
from bayes_pdf.inference.whitening import Whitening
from bayes_pdf.runtime.keys import as_key
from bayes_pdf.runtime.programs import Program

BLOCK = 250
MAX_TREE_DEPTH = 10


class Plan(NamedTuple):
    """What a block does. All of it is data, so retuning compiles nothing."""

    step_size: float
    draws: int = BLOCK
    thinning: int = 1
    target_acceptance: float = 0.0
    """Above zero, the step size adapts towards it."""


@Program
def run_block(
    problem: Problem, whitening: Whitening, plan: Plan, start: Array, key: Array
) -> tuple[dict[str, Array], Array]:
    """Records of ``BLOCK`` draws, of which the first ``plan.draws`` count, and the tuned step."""

    def potential(white: Array) -> Array:
        return problem.potential(whitening.position(white))[0]

    begin, leapfrog = velocity_verlet(potential, euclidean_kinetic_energy)
    begin_tuning, tune = dual_averaging(gamma=0.15)
    tuning = plan.target_acceptance > 0

    def transition(index: Array, carry: Any) -> Any:
        state, averages, records = carry
        momentum_key, tree_key = jax.random.split(jax.random.fold_in(as_key(key), index))
        step_size = jnp.where(tuning & (index > 0), jnp.exp(averages[0]), plan.step_size)
        state = state._replace(r=jax.random.normal(momentum_key, start.shape))
        tree = build_tree(
            leapfrog,
            euclidean_kinetic_energy,
            state,
            jnp.ones_like(start),
            step_size,
            tree_key,
            max_tree_depth=MAX_TREE_DEPTH,
        )
        acceptance = tree.sum_accept_probs / tree.num_proposals
        draw = index // plan.thinning
        latest = {
            "white": tree.z_proposal,
            "gradient": tree.z_proposal_grad,
            "lp": -tree.z_proposal_pe,
            "energy": tree.z_proposal_energy,
            "acceptance_rate": acceptance,
            "tree_depth": tree.depth,
            # These two count over the transitions that thinning drops as well.
            "n_steps": records["n_steps"][draw] + tree.num_proposals,
            "divergences": records["divergences"][draw] + tree.diverging,
        }
        return (
            IntegratorState(tree.z_proposal, state.r, tree.z_proposal_pe, tree.z_proposal_grad),
            tune(plan.target_acceptance - acceptance, averages),
            {name: records[name].at[draw].set(value) for name, value in latest.items()},
        )

    records = {name: jnp.zeros((BLOCK, len(start))) for name in ("white", "gradient")}
    records |= {name: jnp.zeros(BLOCK) for name in ("lp", "energy", "acceptance_rate")}
    records |= {name: jnp.zeros(BLOCK, int) for name in ("tree_depth", "n_steps", "divergences")}
    carry = begin(start, start), begin_tuning(jnp.log(plan.step_size)), records
    _, averages, records = jax.lax.fori_loop(0, plan.draws * plan.thinning, transition, carry)
    return records, jnp.exp(averages[1])
