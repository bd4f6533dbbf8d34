# Each stage lists the code that decides its result. DVC deletes a stage's outputs before it
# runs the stage, so keep nothing of your own in a folder named dvc-owned.
stages:
  configure:
    cmd: python -m stages.configure
    # It takes a moment, and sees what DVC cannot: a change behind a link in data.path.
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/dvc-owned/settings/fetch.json
      - data/dvc-owned/settings/preprocess.json
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/settings/evaluate.json
      - data/dvc-owned/settings/export.json
      - data/dvc-owned/settings/links.txt

  fetch:
    cmd: python -m stages.fetch
    deps:
      - data/dvc-owned/settings/fetch.json
      - data/dvc-owned/settings/links.txt
      - ${data.path}
      - stages/fetch.py
      - thyroseg/scans
      - thyroseg/sources
    outs:
      - data/dvc-owned/raw

  preprocess:
    cmd: python -m stages.preprocess
    deps:
      - data/dvc-owned/settings/preprocess.json
      - data/dvc-owned/raw
      - stages/preprocess.py
      - thyroseg/scans
      - thyroseg/sources/raw.py
      - thyroseg/sources/settings.py
      - thyroseg/training/preprocessing.py
      - thyroseg/training/store.py
    outs:
      - data/dvc-owned/processed

  train:
    cmd: python -m stages.train
    deps:
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/processed
      - stages/train.py
      - thyroseg/inference/bundle.py
      - thyroseg/models/${model}.py
      - thyroseg/models/blocks
      - thyroseg/models/quantisation.py
      - thyroseg/models/segmenter.py
      - thyroseg/scans/frame.py
      - thyroseg/scans/grid.py
      - thyroseg/scans/sketch.py
      - thyroseg/training
    outs:
      - data/dvc-owned/model/weights
      - data/dvc-owned/model/history.csv
      - data/dvc-owned/model/training.json

  evaluate:
    cmd: python -m stages.evaluate
    deps:
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/settings/evaluate.json
      - data/dvc-owned/raw
      - data/dvc-owned/model/weights
      - data/dvc-owned/model/history.csv
      - data/dvc-owned/model/training.json
      - stages/evaluate.py
      - thyroseg/evaluation.py
      - thyroseg/models/${model}.py
      - thyroseg/models/blocks
      - thyroseg/models/segmenter.py
      - thyroseg/reports/metrics_files.py
      - thyroseg/reports/record.py
      - thyroseg/scans
      - thyroseg/scoring
      - thyroseg/sources/raw.py
      - thyroseg/training/device.py
      - thyroseg/training/log.py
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
    metrics:
      - metrics/val.json:
          cache: false
      - metrics/test.json:
          cache: false

  plot:
    cmd: python -m stages.plot
    deps:
      - data/dvc-owned/raw
      - data/dvc-owned/predictions
      - metrics/run.json
      - metrics/curves.csv
      - stages/plot.py
      - thyroseg/reports/charts.py
      - thyroseg/reports/gallery.py
      - thyroseg/reports/metrics_files.py
      - thyroseg/reports/record.py
      - thyroseg/scans
      - thyroseg/scoring
      - thyroseg/sources/raw.py
      - thyroseg/training/log.py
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
      - data/dvc-owned/settings/train.json
      - data/dvc-owned/settings/export.json
      - data/dvc-owned/raw
      - data/dvc-owned/processed
      - data/dvc-owned/model/weights
      - metrics/run.json
      - stages/export.py
      - thyroseg/export.py
      - thyroseg/inference/bundle.py
      - thyroseg/models/${model}.py
      - thyroseg/models/blocks
      - thyroseg/models/onnx_export.py
      - thyroseg/models/quantisation.py
      - thyroseg/models/segmenter.py
      - thyroseg/reports/record.py
      - thyroseg/scans
      - thyroseg/scoring
      - thyroseg/shrinking.py
      - thyroseg/sources/raw.py
      - thyroseg/training/log.py
      - thyroseg/training/provenance.py
      - thyroseg/training/store.py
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
  - plots/dvc-owned-gallery
