# `configure` writes each stage's settings to settings/, and a hash of every module that the
# stage imports to code/. DVC deletes a stage's outputs before it runs the stage, so keep nothing
# of your own in a folder named dvc-owned.
stages:
  configure:
    cmd: python -m stages.configure
    # It takes a moment, and sees what DVC cannot: imports, and changes behind a link in data.path.
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/dvc-owned/code
      - data/dvc-owned/settings

  fetch:
    cmd: python -m stages.fetch
    deps:
      - data/dvc-owned/code/fetch.txt
      - data/dvc-owned/settings/fetch.json
      - data/dvc-owned/settings/links.txt
      - ${data.path}
    outs:
      - data/dvc-owned/raw

  preprocess:
    cmd:
      - python -m stages.weights # It only fails early, so it has no dependencies here.
      - python -m stages.preprocess
    deps:
      - data/dvc-owned/code/preprocess.txt
      - data/dvc-owned/settings/preprocess.json
      - data/dvc-owned/raw
    outs:
      - data/dvc-owned/processed

  unpack:
    cmd: python -m stages.unpack
    deps:
      - data/dvc-owned/code/unpack.txt
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/processed
    outs:
      - data/dvc-owned/unpacked

  train:
    cmd: python -m stages.train
    deps:
      - data/dvc-owned/code/train.txt
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/processed
      - data/dvc-owned/unpacked
      # These are in train.txt too. Named here, an edit shows in `dvc status` at once.
      - stages/train.py
      - thyroseg/networks/${model}.py
      - thyroseg/training
    outs:
      - data/dvc-owned/model/weights
      - data/dvc-owned/model/history.csv
      - data/dvc-owned/model/training.json

  evaluate:
    cmd: python -m stages.evaluate
    deps:
      - data/dvc-owned/code/evaluate.txt
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/settings/evaluate.json
      - data/dvc-owned/raw
      - data/dvc-owned/model/weights
      - data/dvc-owned/model/history.csv
      - data/dvc-owned/model/training.json
    outs:
      - data/dvc-owned/predictions
      - metrics/run.json:
          cache: false
      - metrics/per_image.csv:
          cache: false
      - metrics/history.csv:
          cache: false
      - metrics/curves.csv:
          cache: false
      - metrics/val.json:
          cache: false
      - metrics/test.json:
          cache: false
    metrics:
      - metrics/summary.json:
          cache: false

  plot:
    cmd: python -m stages.plot
    deps:
      - data/dvc-owned/code/plot.txt
      - data/dvc-owned/raw
      - data/dvc-owned/predictions
      - metrics/run.json
      - metrics/curves.csv
    outs:
      - plots/dvc-owned-gallery
      - plots/learning_curves.png:
          cache: false
      - plots/roc_precision_recall.png:
          cache: false
      - plots/dice_by_size.png:
          cache: false
      - plots/diameter_agreement.png:
          cache: false

  export:
    cmd: python -m stages.export
    deps:
      - data/dvc-owned/code/export.txt
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/settings/export.json
      - data/dvc-owned/raw
      - data/dvc-owned/processed
      - data/dvc-owned/model/weights
      - metrics/run.json
    outs:
      - data/model.thyroseg

plots:
  - loss:
      x: epoch
      y:
        metrics/history.csv: [train_loss, val_loss]
      y_label: loss
  - validation_dice:
      x: epoch
      y:
        metrics/history.csv: val_dice
  - plots/learning_curves.png
  - plots/roc_precision_recall.png
  - plots/dice_by_size.png
  - plots/diameter_agreement.png
