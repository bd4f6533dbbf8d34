# Every key is described in docs/settings.md of the thyroseg repository.
model: compact # any name under models
recipe: auto # auto: the model's own
loss: auto # auto: the recipe's; or bce, dice, bce_dice, jaccard, bce_jaccard

data:
  dataset: tn3k # tn3k, phantom, folder
  path: data/local # of the folder
  label: auto # the nodule's value, where masks hold several
  mask_cut: half # of TN3K's JPEG masks; peak is its authors' rule
  fold: 0
  phantoms: 200

train: # auto: the recipe's
  image_size: auto
  epochs: auto
  max_steps: auto
  batch_size: auto
  lr: auto
  milestones: auto
  mirror_consistency: auto
  healthy: auto
  pretrained: true
  init_from: none # or accurate, fast, or a bundle in bundles/
  teachers: [] # bundles to distil from, named as above
  seed: 0
  processes: 1 # on each machine: one for each GPU
  machines: 1

evaluate:
  test: true # false while tuning
  threshold: 0.5
  min_area: 0.001
  mirror: auto

export:
  quantise: auto

models:
  compact:
    recipe: quick
    encoder: convnext_tiny.in12k_ft_in1k
  dino:
    recipe: shipped
    encoder: vit_base_patch14_dinov2.lvd142m
  swin_attn:
    recipe: paper_b
    encoder: swin_base_patch4_window7_224
    gates: true
  swin_mlp:
    recipe: paper_a
  swin_unet:
    recipe: paper_a
    encoder: swin_tiny_patch4_window7_224.ms_in1k
  unet:
    recipe: paper_a
  cgnet:
    recipe: gong
  cpfnet:
    recipe: gong
    encoder: resnet34.tv_in1k
  deeplabv3plus:
    recipe: gong
    encoder: resnet50.tv_in1k
  fcn:
    recipe: gong
    encoder: vgg16.tv_in1k
  resunet:
    recipe: gong
    encoder: resnet34.tv_in1k
  segnet:
    recipe: gong
    encoder: vgg16_bn.tv_in1k
  sgunet:
    recipe: gong
  transunet:
    recipe: gong
  trfe:
    recipe: gong
  trfe_plus:
    recipe: gong_plus
  uctransnet:
    recipe: gong
  unetpp:
    recipe: gong
    encoder: resnet34.tv_in1k

recipes:
  quick:
    image_size: 192
    growth: [0.67, 0.67, 0.83, 1]
    normalise: dataset
    loss: bce_dice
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
  accurate: # goes on from a quick run's bundle: see docs/recipes.md
    image_size: 192
    growth: [0.83, 1]
    normalise: dataset
    loss: bce_dice
    epochs: 12
    batch_size: 16
    optimizer: adamw
    lr: 0.001
    encoder_lr_share: 0.12
    weight_decay: 0.05
    drop_path: 0.1
    cpu_bf16: true
    max_gradient_norm: 1
    schedule: hold_then_decay
    quantise: true
    augment:
      horizontal_flip: 0.5
      close_up: 0.08
      nodule_free: 0.03
      erase_calipers: 0.35
      false_calipers: 0.08
      fade: 0.2
      rotate_degrees: 12
      zoom: 0.22
      shift: 0.08
      contrast: 0.3
      gamma: 0.3
      speckle: 0.3
      blur: 0.007
      shading: 0.25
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
