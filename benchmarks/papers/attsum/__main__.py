"""Train AttSum, its ablations and its baselines on the same pairs, and judge the paper's claims.

    .venv/bin/python -m benchmarks.papers.attsum ISSUES --test FILE ... --out DIR

The same command resumes after a kill. Several at once, each on a core or a GPU, share the runs.
"""

from benchmarks.papers.attsum.report import PLOT, report
from benchmarks.papers.attsum.systems import titles_of_all
from benchmarks.papers.runs import command

if __name__ == "__main__":
    command(__doc__, lambda given: report(*titles_of_all(given), given.out), PLOT)
