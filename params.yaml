# Every key is described in docs/settings.md of the thyroseg repository.
model: compact # any name under models
recipe: auto # auto: the model's own, or fine_tune with train.init_from
loss: auto # auto: the recipe's; or bce, dice, bce_dice, jaccard, bce_jaccard, a file in own/

data:
  dataset: tn3k # tn3k, phantom, folder
  path: data/local # of the folder
  label: auto # the nodule's value, where masks hold several
  unlabelled: auto # scans that nobody marked: auto, skip or healthy
  patient_folder: auto # the level of folders that names the patients, or none
  mask_cut: half # of TN3K's JPEG masks; peak is its authors' rule
  tg3k: whole # the gland masks of trfe and trfe_plus; or part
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
    encoder: swin_base_patch4_window7_224.ms_in1k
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

losses: {} # the options of each loss in own/

recipes: {} # changes to recipes.yaml, as in -S ++recipes.quick.augment.zoom=0.3
