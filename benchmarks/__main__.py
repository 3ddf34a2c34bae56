"""Run the chosen rows and print the results. Exits with 1 when an answer disagrees."""

import argparse
import sys
from functools import partial

import pcr_core
from benchmarks.data import Problem, make_problem
from benchmarks.measure import (
    TOLERANCE,
    Model,
    best_time_and_threads,
    best_time_on_idle_cores,
    disagreement,
    error_on_new_rows,
    peak_bytes,
)
from benchmarks.rows import ROWS, Row

LUCK_OF_LANDMARKS = 1.01


def compare_answers(ours: Model, theirs: Model, problem: Problem) -> tuple[bool, str]:
    difference = disagreement(ours, theirs, problem)
    agrees = difference <= TOLERANCE
    return agrees, f"{'agrees to' if agrees else 'DISAGREES by'} {difference:.0e} sd(y)"


def compare_errors(ours: Model, theirs: Model, problem: Problem) -> tuple[bool, str]:
    ratio = error_on_new_rows(ours, problem) / error_on_new_rows(theirs, problem)
    agrees = ratio <= LUCK_OF_LANDMARKS
    return agrees, f"our test error is {'' if agrees else 'WORSE: '}{ratio:.3f} of its own"


def run_row(row: Row) -> bool:
    """Print our result, then each peer's, fastest first. True when all the answers agree."""
    problem = make_problem(*row.shape)
    arguments = (problem.X, problem.y, row.spec)
    fit = partial(pcr_core.fit, *arguments)
    peak = peak_bytes(fit)
    ours = best_time_on_idle_cores(fit)
    print(f"{row.name}: {row.shape[0]:,} × {row.shape[1]:,}")
    print(
        f"  {'pcr_core':<50}{ours.seconds * 1e3:>10,.1f} ms"
        f"  peak {peak / 1e6:,.1f} MB beyond X ({peak / problem.X.nbytes:.2f} copies)",
        flush=True,
    )

    results = [(*best_time_and_threads(partial(peer.fit, *arguments)), peer) for peer in row.peers]
    all_agree = True
    for theirs, n_threads, peer in sorted(results, key=lambda result: result[0].seconds):
        compare = compare_answers if row.is_exact else compare_errors
        agrees, verdict = compare(ours.model, theirs.model, problem)
        all_agree &= agrees
        label = f"{peer.name}, threads={n_threads}"
        print(
            f"  {label:<50}{theirs.seconds * 1e3:>10,.1f} ms"
            f"  ratio {theirs.seconds / ours.seconds:5.1f}×"
            f"  {verdict}",
            flush=True,
        )
    return all_agree


def chosen_rows() -> list[Row]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose name has one of these")
    words = parser.parse_args().words
    for word in words:
        if not any(word in row.name for row in ROWS):
            parser.error(f"no row matches {word!r}; rows: {', '.join(row.name for row in ROWS)}")
    return [row for row in ROWS if not words or any(word in row.name for word in words)]


def main() -> None:
    failed = [row.name for row in chosen_rows() if not run_row(row)]
    if failed:
        sys.exit(f"Answers disagree in: {', '.join(failed)}")


if __name__ == "__main__":
    main()
