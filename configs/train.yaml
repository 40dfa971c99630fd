defaults:
  - _self_
  - task: recognizer
  - optimizer: muon
  - trainer: default
  # The run folder is the only thing written.
  - override hydra/job_logging: disabled

minutes: null        # Wall time for the whole command.
epochs: null         # With neither, the budget comes from the data.
stop_early: auto     # Cool down once validation stalls. auto: only without a budget.
init: auto           # auto, none, a bundled model, a run folder or a model file.
out: null            # A new folder under runs/ unless given.
resume: false
seed: 0
save_every: 60       # Seconds between saves of last.ckpt.

threads: auto
workers: auto

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${crnn_sweep_folder:${out}}
  help:
    template: |
      Train a model on images of text lines or words.

      examples:
        python -m crnn.train +experiment=quickstart
        python -m crnn.train +experiment=lines dataset.train=lines/ minutes=4 out=runs/mine
        python -m crnn.train out=runs/mine resume=true

      +experiment=
        quickstart    one minute on rendered lines; needs no data
        lines         printed or typed lines, in any script
        handwriting   handwritten lines
        words         words cut from photographs
        paper         the set-up of Shi, Bai and Yao (2015)
        starter       how the shipped model is made
        finder        the line finder, from pages in PAGE XML or ALTO

      keys that matter:
        dataset.train=PATH   labelled images in any known format, or [PATH,PATH]
        dataset.val=PATH     without it, a tenth of dataset.train is held out
        minutes=N, epochs=N  the budget; without one, it is chosen from the data
        init=MODEL           a model to fine-tune, or none; by default a bundled one, if it fits
        out=FOLDER           the run folder; resume=true continues it
        trainer.KEY=VALUE    Lightning's arguments, such as trainer.devices=2

      groups (GROUP=OPTION):
      $APP_CONFIG_GROUPS
      `--cfg job` prints every setting, and `--multirun` sweeps over them.
