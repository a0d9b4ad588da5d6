#!/usr/bin/env python3
"""Runs jobs on this machine: run.py [--max-jobs-run N] [JOB=1:N] <log> <command ...>"""

import sys

from arasid.recipe.engine.runner import main

sys.exit(main())
