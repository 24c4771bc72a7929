"""What release 27719ef wrote, and a part of its code. The folder's README says how it was made."""

import os
import subprocess
import sys
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"


def run_old(program, *arguments):
    """Run Python with that release's packages in place of ours. Returns what it printed."""
    check = "import schemas; assert 'code.zip' in schemas.__file__\n"
    result = subprocess.run(
        [sys.executable, "-P", "-c", check + program, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(FIXTURES / "code.zip")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
