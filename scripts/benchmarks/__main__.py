"""Run benchmarks, all of them unless some are named, and print their results as Markdown.

NAME is a benchmark, such as `speed`, or some of its parts, such as `sizes:thai,chinese`.
"""

import argparse
from importlib import import_module

from scripts.benchmarks.tables import hardware

# Each is a module with a `main()`. One that has `PARTS` takes the chosen ones as arguments.
BENCHMARKS = (
    "accuracy",
    "speed",
    "sizes",
    "features",
    "memory",
    "model_sizes",
    "mail",
    "disguises",
    "estimators",
    "labelling",
    "serve",
    "imap",
    "summaries",
    "few_labels",
    "tags",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    chosen = []
    for request in parser.parse_args().names or BENCHMARKS:
        name, _, listed = request.partition(":")
        if name not in BENCHMARKS:
            parser.error(f"no benchmark {name!r}; choose from {', '.join(BENCHMARKS)}")
        module = import_module(f"scripts.benchmarks.{name}")
        known = list(getattr(module, "PARTS", ()))
        parts = listed.split(",") if listed else known
        if not set(parts) <= set(known):
            parser.error(f"the parts of {name} are: {', '.join(known) or 'none'}")
        chosen.append((name, module, parts))
    print(hardware())
    for name, module, parts in chosen:
        print(f"\n## {name.replace('_', ' ').capitalize()}", flush=True)
        module.main(*parts)


if __name__ == "__main__":
    main()
