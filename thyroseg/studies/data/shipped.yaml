# What `thyroseg distil` runs, in this order. Each entry holds `-S` overrides.
every: { recipe: shipped, evaluate.mirror: false }
every_teacher: { evaluate.test: false, export.quantise: false, train.image_size: 320 }
teachers:
  teacher_convnext:
    model: compact
    models.compact.encoder: convnext_tiny.in12k_ft_in1k
    train.epochs: 45
    recipes.shipped.drop_path: 0.2
  teacher_dino:
    model: dino
    models.dino.encoder: vit_base_patch14_dinov2.lvd142m
    train.epochs: 30
    train.seed: 1
    recipes.shipped.encoder_lr_share: 0.1
    recipes.shipped.drop_path: 0.15
students:
  accurate:
    model: compact
    models.compact.encoder: convnext_tiny.in12k_ft_in1k
    train.seed: 2
  fast:
    model: compact
    models.compact.encoder: convnext_atto.d2_in1k
    train.seed: 2
    train.lr: 0.002
    recipes.shipped.encoder_lr_share: 0.2
    recipes.shipped.drop_path: 0
