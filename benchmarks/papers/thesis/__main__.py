"""Train the thesis's eight variants and its baseline on the same threads, and judge its claims.

    .venv/bin/python -m benchmarks.papers.thesis THREADS --test FILE ... --out DIR

The same command resumes after a kill. Several at once, each on a core or a GPU, share the runs.
"""

from benchmarks.papers.runs import command
from benchmarks.papers.thesis.report import PLOT, report
from benchmarks.papers.thesis.systems import summaries_of_all

if __name__ == "__main__":
    command(__doc__, lambda given: report(*summaries_of_all(given), given.out), PLOT)
