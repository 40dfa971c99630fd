"""`python -m crnn.train`: hands Hydra's config to a training run."""

import sys
import time

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from msgspec.structs import replace
from omegaconf import DictConfig, OmegaConf

from crnn.errors import WRONG_USAGE, exit_status
from crnn.training.config import CONFIG_FOLDER, parse_config
from crnn.training.overrides import for_hydra
from crnn.training.run import run
from crnn.training.run_folder import new_folder


@hydra.main(version_base="1.3", config_path=str(CONFIG_FOLDER), config_name="train")
def train(composed: DictConfig) -> float:
    """Returns the CER, for Hydra's sweepers to minimise."""
    job = HydraConfig.get()
    in_sweep = job.mode == RunMode.MULTIRUN
    # Importing has kept one core busy since the process started, so its CPU time is its age.
    began = time.monotonic() - (0 if in_sweep else time.process_time())
    results = []

    def command() -> int:
        config = parse_config(composed)
        if in_sweep:
            config = replace(config, out=job.runtime.output_dir)
        typed = [override.lstrip("+~").partition("=")[0] for override in job.overrides.task]
        results.append(run(config, typed, began, in_sweep))
        return 0

    if status := exit_status(command):
        sys.exit(status)
    return results[0]


def main() -> None:
    OmegaConf.register_new_resolver(
        "crnn_sweep_folder", lambda out: out or str(new_folder()), use_cache=True, replace=True
    )
    sys.argv[1:] = for_hydra(sys.argv[1:])
    try:
        train()
    except SystemExit as exit:
        # Hydra has printed what is wrong with the command line, and gives 1 for it.
        sys.exit(WRONG_USAGE if exit.code == 1 else exit.code)


if __name__ == "__main__":
    main()
