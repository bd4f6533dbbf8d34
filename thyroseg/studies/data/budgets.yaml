# Sized by `python -m benchmarks.study_budgets` on two cores of an Intel Xeon at 2.0 GHz.

# Every run starts from these, whatever an earlier `-S` left in params.yaml.
defaults:
  model: compact
  recipe: auto
  loss: auto
  data.fold: 0
  train.image_size: auto
  train.epochs: auto
  train.max_steps: auto
  train.batch_size: auto
  train.lr: auto
  train.milestones: auto
  train.mirror_consistency: auto
  train.pretrained: true
  train.init_from: none
  train.seed: 0
  evaluate.test: true
  evaluate.threshold: 0.5
  evaluate.min_area: 0.001
  evaluate.mirror: auto
  models.swin_attn.gates: true

# Each model's own recipe. The minutes are scaled up by pixels from steps timed at 64 px.
paper:
  compact: { minutes: 80 } # A rough estimate, for a CPU without bf16.
  swin_attn:
    minutes: 35400
    set: { train.epochs: 800, models.swin_attn.encoder: swin_base_patch4_window7_224 }
  swin_mlp: { minutes: 2010 }
  swin_unet: { minutes: 3910 }
  unet: { minutes: 8720 }
  cgnet: { minutes: 380 }
  cpfnet: { minutes: 1030 }
  deeplabv3plus: { minutes: 1270 }
  fcn: { minutes: 1150 }
  resunet: { minutes: 670 }
  segnet: { minutes: 2090 }
  sgunet: { minutes: 1640 }
  transunet: { minutes: 2510 }
  trfe: { minutes: 8380 }
  trfe_plus: { minutes: 8650 }
  uctransnet: { minutes: 4910 }
  unetpp: { minutes: 1250 }

# The steps that fit in 8 minutes, validation included. Fetching and scoring take about 2 more.
cpu:
  compact: # Ends at its own size, and is in float32 as the others are.
    set:
      models.compact.encoder: convnext_atto.d2_in1k
      train.epochs: 7
      train.lr: 0.002
      recipes.quick.encoder_lr_share: 0.15
      recipes.quick.growth: [0.5, 0.5, 0.67, 0.67, 0.67, 0.67, 0.83, 1]
      recipes.quick.cpu_bf16: false
  swin_attn:
    set:
      train.image_size: 64
      train.max_steps: 655
      models.swin_attn.encoder: swin_tiny_patch4_window7_224.ms_in1k
  swin_mlp: { set: { train.image_size: 64, train.max_steps: 1687 } }
  swin_unet: { set: { train.image_size: 64, train.max_steps: 852 } }
  unet: { set: { train.image_size: 64, train.max_steps: 382 } }
  cgnet: { set: { train.image_size: 64, train.max_steps: 1393 } }
  cpfnet: { set: { train.image_size: 64, train.max_steps: 516 } }
  deeplabv3plus: { set: { train.image_size: 64, train.max_steps: 407 } }
  fcn: { set: { train.image_size: 64, train.max_steps: 443 } }
  resunet: { set: { train.image_size: 64, train.max_steps: 779 } }
  segnet: { set: { train.image_size: 64, train.max_steps: 249, train.pretrained: false } }
  sgunet: { set: { train.image_size: 64, train.max_steps: 307 } }
  transunet: { set: { train.image_size: 64, train.max_steps: 197 } }
  trfe: { set: { train.image_size: 64, train.max_steps: 123 } }
  trfe_plus: { set: { train.image_size: 64, train.max_steps: 119 } }
  uctransnet: { set: { train.image_size: 64, train.max_steps: 99 } }
  unetpp: { set: { train.image_size: 64, train.max_steps: 417 } }
