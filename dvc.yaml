# Each stage lists the code that decides its result.
stages:
  configure:
    cmd: python -m stages.configure
    params:
      - params.yaml:
    deps:
      - bundles
      - stages/configure.py
      - thyroseg/config.py
      - thyroseg/fine_tuning.py
      - thyroseg/inference/bundle.py
      - thyroseg/inference/tn3k.thyroseg
      - thyroseg/models/settings.py
      - thyroseg/models/table.py
      - thyroseg/privacy.py
      - thyroseg/scoring/settings.py
      - thyroseg/sources/settings.py
      - thyroseg/training/settings.py
    outs:
      - data/settings/fetch.json
      - data/settings/preprocess.json
      - data/settings/train.json
      - data/settings/evaluate.json
      - data/settings/export.json

  fetch:
    cmd: python -m stages.fetch
    deps:
      - data/settings/fetch.json
      - ${data.path}
      - stages/fetch.py
      - thyroseg/scans/area.py
      - thyroseg/scans/dicom.py
      - thyroseg/scans/frame.py
      - thyroseg/scans/labels.py
      - thyroseg/scans/listing.py
      - thyroseg/scans/picture.py
      - thyroseg/scans/reading.py
      - thyroseg/sources
    outs:
      - data/raw

  preprocess:
    cmd: python -m stages.preprocess
    deps:
      - data/settings/preprocess.json
      - data/raw
      - stages/preprocess.py
      - thyroseg/scans
      - thyroseg/sources/raw.py
      - thyroseg/sources/settings.py
      - thyroseg/training/preprocessing.py
      - thyroseg/training/store.py
    outs:
      - data/processed

  train:
    cmd: python -m stages.train
    deps:
      - data/settings/train.json
      - data/processed
      - stages/train.py
      - thyroseg/inference/bundle.py
      - thyroseg/models/${model}.py
      - thyroseg/models/blocks
      - thyroseg/models/quantisation.py
      - thyroseg/models/segmenter.py
      - thyroseg/scans/frame.py
      - thyroseg/scans/grid.py
      - thyroseg/training
    outs:
      - data/model/weights
      - data/model/history.csv
      - data/model/training.json

  evaluate:
    cmd: python -m stages.evaluate
    deps:
      - data/settings/train.json
      - data/settings/evaluate.json
      - data/raw
      - data/model/weights
      - data/model/history.csv
      - data/model/training.json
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
      - data/predictions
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
      - data/raw
      - data/predictions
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
      - plots/gallery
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
      - data/settings/train.json
      - data/settings/export.json
      - data/raw
      - data/processed
      - data/model/weights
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
  - plots/gallery
