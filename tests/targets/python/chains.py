"""Alternates between two call chains, a and b, as fast as it can. Each function is named after its
chain, its generation and its depth. With "churn", each generation is compiled, run once and freed,
so that code objects and their names keep taking the addresses of the ones before."""

import itertools
import sys

# Calls within the evaluator, calls through C, and generators. The chains differ in frame sizes.
LINKS = {
    "a": ["{}(x)", "next(map({}, (x,)))", "[*{}(x)]", "yield {}(x)", "{}(x)", "x + 1"],
    "b": ["next(map({}, (x,)))", "y = z = {}(x)", "next(map({}, (x,)))", "next({}(x))"]
    + ["yield next(map({}, (x,)))", "y = x + 1"],
}


def compile_chain(chain, generation):
    """Function N lies on line `generation + N + 1`."""
    names = [f"{chain}_{generation:02}_{depth}" for depth in range(len(LINKS[chain]) + 1)]
    lines = [
        f"def {name}(x): {link.format(callee)}"
        for name, link, callee in zip(names, LINKS[chain], names[1:])
    ]
    functions = {}
    exec(compile("\n" * generation + "\n".join(lines), f"{names[0][:4]}.py", "exec"), functions)
    return functions[names[0]], functions


def alternate():
    (first, _), (second, _) = compile_chain("a", 0), compile_chain("b", 0)
    while True:
        first(1)
        second(1)


def churn():
    for generation, chain in itertools.cycle(itertools.product(range(20), "ab")):
        function, functions = compile_chain(chain, generation)
        for _ in range(100):
            function(1)
        functions.clear()
        del function


print("ready", flush=True)
globals()[sys.argv[1]]()
