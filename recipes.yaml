# How a model is trained. docs/recipes.md of the thyroseg repository describes each field.
quick:
  image_size: 192
  growth: [0.67, 0.67, 0.83, 1]
  normalise: dataset
  loss: bce_dice
  healthy: 0.111
  epochs: 8
  batch_size: 16
  optimizer: adamw
  lr: 0.001
  encoder_lr_share: 0.12
  weight_decay: 0.05
  cpu_bf16: true
  max_gradient_norm: 1
  schedule: hold_then_decay
  mirror: true
  quantise: true
  augment:
    horizontal_flip: 0.5
    graft: 0.3
    nodule_free: 0.08
    rotate_degrees: 10
    zoom: 0.2
    shift: 0.07
    contrast: 0.2
    gamma: 0.25
rapid: # a first result in about a minute, on convnext_atto.d2_in1k
  image_size: 128
  growth: [0.5, 0.75, 1, 1]
  normalise: dataset
  loss: bce_dice
  epochs: 4
  batch_size: 8
  optimizer: adamw
  lr: 0.002
  encoder_lr_share: 0.2
  frozen: [stem, stages_0]
  weight_decay: 0.05
  cpu_bf16: true
  max_gradient_norm: 1
  schedule: hold_then_decay
  quantise: true
  augment:
    horizontal_flip: 0.5
    contrast: 0.2
    gamma: 0.25
fine_tune: # what train.init_from chooses; it keeps that model's size and normalisation
  image_size: 256
  normalise: dataset
  loss: bce_dice
  healthy: 0.111
  start_teaches: true
  teacher_share: 0.5
  start_share: 0.5
  epochs: 2
  min_steps: 60
  batch_size: 16
  optimizer: adamw
  lr: 0.0001
  weight_decay: 0.05
  cpu_bf16: true
  max_gradient_norm: 1
  schedule: hold_then_decay
  quantise: true
  augment:
    horizontal_flip: 0.5
    graft: 0.3
    nodule_free: 0.1
    rotate_degrees: 10
    zoom: 0.2
    shift: 0.07
    contrast: 0.2
    gamma: 0.25
shipped: # for a GPU; `thyroseg distil` runs it for each teacher and student
  image_size: 256
  normalise: dataset
  loss: bce_dice
  healthy: 0.111
  teacher_share: 0.7
  epochs: 70
  batch_size: 32
  optimizer: adamw
  lr: 0.001
  encoder_lr_share: 0.15
  layer_decay: 0.8
  weight_decay: 0.05
  drop_path: 0.1
  cpu_bf16: true
  max_gradient_norm: 1
  schedule: hold_then_decay
  quantise: true
  augment:
    horizontal_flip: 0.5
    graft: 0.3
    close_up: 0.08
    nodule_free: 0.08
    erase_calipers: 0.3
    false_calipers: 0.12
    fade: 0.2
    rotate_degrees: 14
    zoom: 0.3
    shift: 0.1
    elastic: 0.015
    brightness: 0.05
    contrast: 0.3
    gamma: 0.4
    speckle: 0.28
    blur: 0.007
    shading: 0.25
boxed: # outlines the nodule in a box that the user draws; start it from fast
  image_size: 128
  normalise: dataset
  loss: bce_dice
  boxed: true
  epochs: 16
  batch_size: 16
  optimizer: adamw
  lr: 0.0005
  weight_decay: 0.1
  drop_path: 0.1
  cpu_bf16: true
  max_gradient_norm: 1
  schedule: hold_then_decay
  mirror: true
  quantise: true
  augment:
    horizontal_flip: 0.5
    erase_calipers: 0.1
    rotate_degrees: 30
    elastic: 0.02
    brightness: 0.05
    contrast: 0.3
    gamma: 0.35
    speckle: 0.25
    blur: 0.005
    shading: 0.25
paper_a:
  image_size: 256
  normalise: dataset
  loss: bce_dice
  epochs: 100
  batch_size: 8
  optimizer: adam
  lr: 0.0005
  schedule: hold_then_decay
paper_b:
  image_size: 224
  normalise: imagenet
  loss: bce_dice
  epochs: 50
  milestones: [10, 20, 50, 100, 300, 800]
  batch_size: 16
  optimizer: adam
  lr: 0.0001
  schedule: constant
  augment:
    horizontal_flip: 0.5
    vertical_flip: 0.5
    rotate_degrees: 15
    brightness: 0.1
    contrast: 0.1
    noise: 0.03
gong:
  image_size: 224
  normalise: imagenet
  loss: dice
  epochs: 40
  batch_size: 16
  optimizer: sgd
  lr: 0.01
  weight_decay: 0.0005
  schedule: polynomial
  augment:
    horizontal_flip: 0.5
gong_plus:
  image_size: 224
  normalise: imagenet
  loss: dice
  epochs: 40
  batch_size: 16
  optimizer: sgd
  lr: 0.001
  weight_decay: 0.0005
  schedule: polynomial
  augment:
    horizontal_flip: 0.5
