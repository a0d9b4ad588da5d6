"""Baum-Welch statistics of each person's bank copies, which every system on one UBM can enrol from."""

from pathlib import Path

from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import by_speaker, read_data_dir
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.enrolment import gather_statistics
from arasid.recipe.products.models import check_product
from arasid.rooms.banks import Bank


def run(
    ubm: Path, enroll: Path, statistics: Path, *, launcher: Launcher, bank_config: Path, bank_opts: str = ""
) -> None:
    check_product(ubm, 3)
    bank, people = read_conf(bank_config, Bank, bank_opts), by_speaker(read_data_dir(enroll))
    with making("gather_statistics", statistics, [ubm, enroll, bank_config], bank, launcher) as step:
        gather_statistics(step, ubm, bank, people)
