#!/usr/bin/env python3
"""Runs jobs as a Slurm array: slurm.py [--config conf/slurm.conf] [--mem 4G] [JOB=1:N] <log> <command ...>"""

import sys

from arasid.recipe.engine.runner import main
from arasid.recipe.engine.slurm import run_on_slurm

sys.exit(main(run_on_slurm))
