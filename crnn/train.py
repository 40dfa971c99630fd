"""`python -m crnn.train`: hands Hydra's config to a training run."""

import shlex
import sys
import time

from crnn.errors import ALL_DONE, WRONG_USAGE, exit_status, how_to_get, tell

try:
    import hydra
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode
    from omegaconf import DictConfig, OmegaConf

    from crnn.machine import keep_freed_memory
    from crnn.model.presets import CONFIG_FOLDER
    from crnn.training.overrides import for_hydra
    from crnn.training.request import Request, values_of
    from crnn.training.run import run
    from crnn.training.run_folder import new_folder
    from crnn.training.task import Interrupted
except ModuleNotFoundError as missing:
    if __name__ != "__main__":
        raise
    tell(f"error: {how_to_get(missing)}")
    sys.exit(WRONG_USAGE)


@hydra.main(config_path=str(CONFIG_FOLDER), config_name="train")
def train(composed: DictConfig) -> float:
    """Returns the validation error, for Hydra's sweepers to minimise."""
    job = HydraConfig.get()
    in_sweep = job.mode == RunMode.MULTIRUN
    # Importing has kept one core busy since the process started, so its CPU time is its age.
    began = time.monotonic() - (0 if in_sweep else time.process_time())
    errors = [0.0]

    def command() -> int:
        values = values_of(composed, job.runtime.choices)
        if in_sweep:
            values["out"] = job.runtime.output_dir
        given = [override.lstrip("+~").partition("=")[0] for override in job.overrides.task]
        try:
            result = run(Request(values, given, in_sweep=in_sweep), began)
        except Interrupted as interruption:
            place = shlex.quote(str(interruption.folder))
            tell(f"stopped and saved; continue with: python -m crnn.train out={place} resume=true")
            return 128 + interruption.number
        if result:
            print(result.report)
            errors.append(result.error)
        return ALL_DONE

    if status := exit_status(command):
        sys.exit(status)
    return errors[-1]


def main() -> None:
    OmegaConf.register_resolver(
        "crnn_sweep_folder", lambda out: out or str(new_folder()), use_cache=True, replace=True
    )
    keep_freed_memory()

    def command() -> int:
        sys.argv[1:] = for_hydra(sys.argv[1:])
        train()
        return ALL_DONE

    try:
        status = exit_status(command)
    except SystemExit as exit:
        # Hydra has printed what is wrong with the command line, and gives 1 for it.
        sys.exit(WRONG_USAGE if exit.code == 1 else exit.code)
    if status:
        sys.exit(status)


if __name__ == "__main__":
    main()
