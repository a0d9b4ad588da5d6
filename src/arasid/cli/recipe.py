"""`arasid-recipe NAME ...`, which the scripts in `steps/` and `utils/` call."""

import pkgutil
import sys

from arasid.cli.process import tune_garbage_collector
from arasid.errors import ArasidError
from arasid.recipe import steps
from arasid.recipe.engine.command import run_command
from arasid.util.extras import require_recipe_extra

TOOLS = {
    "validate_data_dir": "tools",
    "fix_data_dir": "tools",
    "split_data": "tools",
    "subset_data_dir": "tools",
    "combine_data": "tools",
    "hold_out": "speakers",
    "download": "download",
    "reverberate": "sources",
}


def main() -> int:
    tune_garbage_collector()
    commands = {module.name: f"{steps.__name__}.{module.name}:run" for module in pkgutil.iter_modules(steps.__path__)}
    commands |= {name: f"arasid.recipe.data.{module}:{name}" for name, module in TOOLS.items()}
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    if name not in commands:
        print(f"usage: arasid-recipe {'|'.join(sorted(commands))} ...", file=sys.stderr)
        return 2
    try:
        require_recipe_extra(f"arasid-recipe {name}")
        command = pkgutil.resolve_name(commands[name])
    except ArasidError as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 1
    return run_command(command, sys.argv[2:], name=name)
