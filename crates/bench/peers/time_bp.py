#!/usr/bin/env python3
"""Time loopy belief propagation in PGMax and pyAgrum on one BIF or UAI model.

    time_bp.py MODEL [TOLERANCE] [--evidence FILE.json] [--peer NAME] [--marginals]

Prints one JSON object per peer. Times are CPU seconds on one core; solve_seconds is
the best of several runs. Evidence is {"variable": "state"}; in a UAI model both are
indices written as strings. Rows of Bayesian-network tables are renormalised.

Install with:  pip install --no-deps -r requirements.txt
"""

import argparse
import gzip
import json
import os
import re
import sys
import time
import types
from collections import defaultdict, namedtuple
from collections.abc import Callable
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("JAX_PLATFORMS", "cpu")

import numpy as np

# factors: (scope, table) with one axis per scope entry; in a Bayesian network the child is last.
Model = namedtuple("Model", "names states factors directed")
Evidence = dict[int, int]
clock = time.process_time


def read_bif(text: str) -> Model:
    """Reads the subset of BIF that the bnlearn repository uses."""

    def items(s: str) -> list[str]:
        return [x.strip() for x in s.split(",") if x.strip()]

    declared = re.findall(
        r"variable\s+(\S+)\s*\{\s*type\s+discrete\s*\[\s*\d+\s*\]\s*\{([^}]*)\}", text
    )
    names = [name for name, _ in declared]
    states = [items(s) for _, s in declared]
    index = {name: i for i, name in enumerate(names)}
    factors = []
    for child, parents, body in re.findall(
        r"probability\s*\(\s*([^|)\s]+)\s*\|?([^)]*)\)\s*\{([^}]*)\}", text
    ):
        scope = [index[name] for name in items(parents) + [child]]
        table = np.full([len(states[v]) for v in scope], np.nan)
        if len(scope) == 1:
            table[:] = [float(x) for x in items(re.search(r"table([^;]*);", body)[1])]
        for given, row in re.findall(r"\(([^)]*)\)([^;]*);", body):
            at = tuple(states[v].index(s) for v, s in zip(scope, items(given)))
            table[at] = [float(x) for x in items(row)]
        if np.isnan(table).any():
            raise ValueError(
                f"the table of {child} must list every row as '(parent states) values;'"
            )
        factors.append((scope, table / table.sum(-1, keepdims=True)))
    if not names or len(factors) != len(names):
        raise ValueError(f"found {len(names)} variables and {len(factors)} tables")
    return Model(names, states, factors, True)


def read_uai(text: str) -> Model:
    words = iter(text.split())

    def counted(kind: type) -> list[Any]:
        return [kind(next(words)) for _ in range(int(next(words)))]

    directed = next(words) == "BAYES"
    sizes = counted(int)
    scopes = [counted(int) for _ in range(int(next(words)))]
    factors = [(s, np.reshape(counted(float), [sizes[v] for v in s])) for s in scopes]
    directed = directed and all(np.allclose(t.sum(-1), 1, atol=1e-3) for _, t in factors)
    if directed:
        factors = [(s, t / t.sum(-1, keepdims=True)) for s, t in factors]
    return Model(
        [str(i) for i in range(len(sizes))],
        [[str(s) for s in range(k)] for k in sizes],
        factors,
        directed,
    )


def read_model(path: str) -> Model:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as f:
        return (read_bif if ".bif" in os.path.basename(path) else read_uai)(f.read())


def best_time(run: Callable[[], object], budget: float = 1.0, repeats: int = 20) -> float:
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


class PGMax:
    """Synchronous sum-product. Zero entries are left out and unary factors folded into evidence."""

    LOG_ZERO = -1e4

    def __init__(self, model: Model, damping: float) -> None:
        import jax
        from pgmax import fgraph, fgroup, infer, vgroup

        self.jax, self.damping = jax, damping
        self.sizes = np.array([len(s) for s in model.states])
        self.offsets = np.concatenate([[0], np.cumsum(self.sizes)])
        self.unary = np.zeros(self.offsets[-1])
        self.variables = vgroup.NDVarArray(num_states=self.sizes, shape=(len(self.sizes),))
        handles = self.variables[:]
        groups = defaultdict(list)
        self.edges = 0
        for scope, table in model.factors:
            if len(scope) == 1:
                with np.errstate(divide="ignore"):
                    self.unary[self.span(scope[0])] += np.maximum(np.log(table), self.LOG_ZERO)
            else:
                self.edges += len(scope)
                groups[table.shape, (table > 0).tobytes()].append((scope, table))
        graph = fgraph.FactorGraph(variable_groups=self.variables)
        graph.add_factors(
            [
                fgroup.EnumFactorGroup(
                    variables_for_factors=[[handles[v] for v in scope] for scope, _ in group],
                    factor_configs=np.argwhere(group[0][1] > 0),
                    log_potentials=np.log([table[table > 0] for _, table in group]),
                )
                for group in groups.values()
            ]
        )
        self.bp = infer.BP(graph.bp_state, temperature=1.0)
        self.initial = self.bp.init()

    @staticmethod
    def prepare(float64: bool) -> None:
        import jax
        import jax.extend.backend
        import jax.lib

        jax.config.update("jax_enable_x64", float64)
        if not hasattr(
            jax.lib, "xla_bridge"
        ):  # Removed from JAX; PGMax 0.6.1 only asks it for the platform.
            jax.lib.xla_bridge = types.SimpleNamespace(get_backend=jax.extend.backend.get_backend)
        import pgmax.infer  # noqa: F401

    def span(self, variable: int) -> slice:
        return slice(self.offsets[variable], self.offsets[variable + 1])

    def log_evidence(self, evidence: Evidence) -> Any:
        flat = self.unary.copy()
        for variable, state in evidence.items():
            flat[self.span(variable)] = np.where(
                np.arange(self.sizes[variable]) == state, 0.0, self.LOG_ZERO
            )
        return self.jax.numpy.asarray(flat)

    def run(
        self, potentials: Any, messages: Any, evidence: Any, iterations: int
    ) -> tuple[Any, Any]:
        arrays = type(self.initial)(
            log_potentials=potentials, ftov_msgs=messages, evidence=evidence
        )
        arrays = self.bp.run(arrays, num_iters=iterations, damping=self.damping)
        return arrays.ftov_msgs, self.bp.get_beliefs(arrays)[self.variables]

    def marginals(self, beliefs: Any) -> np.ndarray:
        beliefs = np.asarray(beliefs, dtype=float)
        beliefs = np.where(np.arange(beliefs.shape[-1]) < self.sizes[:, None], beliefs, -np.inf)
        p = np.exp(beliefs - beliefs.max(-1, keepdims=True))
        return p / p.sum(-1, keepdims=True)


def time_pgmax(model: Model, evidence: Evidence, args: argparse.Namespace) -> dict[str, Any]:
    """PGMax has no stopping rule: an untimed pass counts the iterations until no marginal
    moves by more than the tolerance, then one compiled run of that length is timed."""
    PGMax.prepare(args.float64)
    import jax

    start = clock()
    peer = PGMax(model, args.damping)
    load = clock() - start
    potentials, initial = peer.initial.log_potentials, peer.initial.ftov_msgs
    flat = peer.log_evidence(evidence)

    step = jax.jit(lambda p, m, e: peer.run(p, m, e, 1))
    messages, previous, change, iterations = initial, np.inf, np.inf, 0
    while change > args.tolerance and iterations < args.max_iterations:
        messages, beliefs = step(potentials, messages, flat)
        current = peer.marginals(beliefs)
        change, previous, iterations = np.abs(current - previous).max(), current, iterations + 1

    start = clock()
    solve = (
        jax.jit(lambda p, m, e: peer.run(p, m, e, iterations)[1])
        .lower(potentials, initial, flat)
        .compile()
    )
    jit = clock() - start
    seconds = best_time(lambda: solve(potentials, initial, flat).block_until_ready())
    result = peer.marginals(solve(potentials, initial, flat))
    return dict(
        load_seconds=load,
        jit_seconds=jit,
        solve_seconds=seconds,
        iterations=iterations,
        converged=bool(change <= args.tolerance),
        last_change=float(change) if np.isfinite(change) else None,
        updates=iterations * peer.edges,
        marginals=[p[:k] for p, k in zip(result, peer.sizes)],
    )


def to_pyagrum(model: Model) -> Any:
    """Builds the network in double precision, avoiding pyAgrum's BIF reader."""
    import pyagrum as gum

    net = gum.BayesNet()
    for i, states in enumerate(model.states):
        net.add(gum.LabelizedVariable(f"v{i}", "", len(states)))
    for scope, table in model.factors:
        for parent in reversed(scope[:-1]):
            net.addArc(parent, scope[-1])
        net.cpt(scope[-1]).fillWith(table.ravel().tolist())
    return net


def time_pyagrum(model: Model, evidence: Evidence, args: argparse.Namespace) -> dict[str, Any]:
    """pyAgrum stops by its own measure (epsilon), which is not a largest change in a marginal."""
    if not model.directed:
        return dict(skipped="pyAgrum's loopy BP takes only Bayesian networks")
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    start = clock()
    net = to_pyagrum(model)
    load = clock() - start
    times = []
    while len(times) < 20 and sum(times) < 1.0:
        gum.initRandom(1)
        engine = gum.LoopyBeliefPropagation(net)
        engine.setEpsilon(args.tolerance)
        engine.setMinEpsilonRate(0.0)
        engine.setMaxIter(args.max_iterations)
        engine.setMaxTime(args.max_seconds)
        engine.setEvidence({f"v{v}": int(s) for v, s in evidence.items()})
        start = clock()
        engine.makeInference()
        times.append(clock() - start)
    reason = engine.messageApproximationScheme()
    return dict(
        load_seconds=load,
        solve_seconds=min(times),
        iterations=engine.nbrIterations(),
        converged="epsilon" in reason,
        stopped=reason,
        marginals=[engine.posterior(v).toarray() for v in range(len(model.names))],
    )


def time_lazy(model: Model, evidence: Evidence, args: argparse.Namespace) -> dict[str, Any]:
    """Exact marginals of every variable by pyAgrum's junction tree, triangulation included."""
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    net = to_pyagrum(model)

    def solve() -> None:
        engine = gum.LazyPropagation(net)
        engine.setEvidence({f"v{v}": int(s) for v, s in evidence.items()})
        engine.makeInference()
        for variable in range(len(model.names)):
            engine.posterior(variable)

    return dict(solve_seconds=best_time(solve))


PEERS = {"pgmax": time_pgmax, "pyagrum": time_pyagrum, "lazy": time_lazy}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="a .bif or .uai file, optionally gzipped")
    parser.add_argument("tolerance", nargs="?", type=float, default=1e-6)
    parser.add_argument("--evidence", help='JSON file: {"variable": "state"}')
    parser.add_argument("--peer", choices=PEERS, action="append", help="default: pgmax and pyagrum")
    parser.add_argument("--marginals", action="store_true", help="also print the marginals")
    parser.add_argument("--max-iterations", type=int, default=500)
    parser.add_argument(
        "--max-seconds", type=float, default=60, help="wall-clock limit (pyAgrum only)"
    )
    parser.add_argument("--damping", type=float, default=0.0, help="PGMax only")
    parser.add_argument("--float64", action="store_true", help="PGMax only; its default is float32")
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # XLA sizes its thread pool from the affinity mask.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    start = clock()
    model = read_model(args.model)
    parse = clock() - start
    evidence = {}
    if args.evidence:
        with open(args.evidence) as f:
            for name, state in json.load(f).items():
                if (
                    name not in model.names
                    or str(state) not in model.states[model.names.index(name)]
                ):
                    sys.exit(f"evidence {name}={state} is not in the model")
                variable = model.names.index(name)
                evidence[variable] = model.states[variable].index(str(state))

    for peer in args.peer or ["pgmax", "pyagrum"]:
        result = dict(peer=peer, model=os.path.basename(args.model), parse_seconds=parse)
        result.update(PEERS[peer](model, evidence, args))
        marginals = result.pop("marginals", None)
        if marginals is not None:
            result["finite"] = all(np.isfinite(p).all() for p in marginals)
            if args.marginals and result["finite"]:
                result["marginals"] = {
                    name: dict(zip(states, map(float, p)))
                    for name, states, p in zip(model.names, model.states, marginals)
                }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
