# By the commit that their records name.
trainers:
  d54239f: a prototype of the GPU step

# Estimates for a model's own recipe: the training time in its committed record, or that scaled by
# its work on a CPU, and 4 more to fetch, compile and score.
h100_minutes:
  compact: 6
  dino: 6
  swin_attn: 6
  swin_mlp: 7
  swin_unet: 8
  unet: 11
  cgnet: 5
  cpfnet: 6
  deeplabv3plus: 5
  fcn: 5
  resunet: 5
  segnet: 5
  sgunet: 6
  transunet: 6
  trfe: 11
  trfe_plus: 11
  uctransnet: 8
  unetpp: 5

gpu:
  dino: &dino { set: { train.epochs: 30, recipes.shipped.encoder_lr_share: 0.1 } }
  segnet: { set: { train.pretrained: false } }

paper:
  dino: *dino
  swin_attn:
    minutes: 40
    set: { train.epochs: 800, models.swin_attn.encoder: swin_base_patch4_window7_224 }

# The steps that fit in 8 minutes, validation included, by `python -m benchmarks.study_budgets` on
# two cores of an Intel Xeon at 2.0 GHz. Fetching and scoring take about 2 more.
cpu:
  compact: # Ends at its own size, and is in float32 as the others are.
    set:
      models.compact.encoder: convnext_atto.d2_in1k
      train.epochs: 7
      train.lr: 0.002
      train.healthy: 0
      recipes.quick.augment.nodule_free: 0
      recipes.quick.encoder_lr_share: 0.15
      recipes.quick.growth: [0.5, 0.5, 0.67, 0.67, 0.67, 0.67, 0.83, 1]
      recipes.quick.cpu_bf16: false
  dino: # Not timed there. It is about as much work as swin_attn.
    set:
      train.image_size: 64
      train.max_steps: 600
      train.batch_size: 16
      models.dino.encoder: vit_small_patch14_dinov2.lvd142m
      recipes.shipped.cpu_bf16: false
  swin_attn:
    set:
      train.image_size: 64
      train.max_steps: 655
      models.swin_attn.encoder: swin_tiny_patch4_window7_224.ms_in1k
  swin_mlp:
    set: { train.image_size: 64, train.max_steps: 1687, recipes.paper_a.schedule: constant }
  swin_unet:
    set: { train.image_size: 64, train.max_steps: 852, recipes.paper_a.schedule: constant }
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
