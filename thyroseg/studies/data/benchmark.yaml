title: "Paper B, Table 6: the models"
note: >-
  Compare on IoU: most of the paper's Dice figures are 2 IoU / (1 + IoU), and stand beside that kind here. The published
  baselines kept only a JPEG mask's brightest value, where we cut at half. That alone moves IoU by up to six points, so a
  smaller gap from a published figure means little; -S data.mask_cut=peak follows their rule. The published IoU of
  uctransnet, swin_unet and cgnet is from the paper's Figure 14. The ResNets start from torchvision's weights, or from
  timm's a1 weights, which learn slowly under this recipe. The three seeds of compact show the noise between runs.
  A part of TG3K is about one in five of its first 2,700 frames, where the published runs had all 3,585.
metrics: [iou, dice_from_iou, dice, accuracy]
reference: swin_attn
paper_folds: [0, 1, 2, 3, 4]
extras: model_bars
rows:
  - { label: swin_attn, set: { model: swin_attn }, cpu: { train.milestones: [1, 2, 3, 4] }, published: b6_swin_attn }
  - { label: compact, set: { model: compact } }
  - { label: compact (seed 1), set: { model: compact, train.seed: 1 } }
  - { label: compact (seed 2), set: { model: compact, train.seed: 2 } }
  - { label: compact (mean of five folds), set: { model: compact }, folds: [0, 1, 2, 3, 4], budgets: [gpu] }
  - label: compact (ensemble of five folds)
    set: { model: compact }
    folds: [0, 1, 2, 3, 4]
    ensemble: true
    budgets: [gpu, paper]
  - { label: dino, set: { model: dino, train.healthy: 0 } }
  - { label: resunet, set: { model: resunet }, published: b6_resunet }
  - label: resunet (a1 weights)
    set: { model: resunet, models.resunet.encoder: resnet34.a1_in1k }
    published: b6_resunet
  - { label: deeplabv3plus, set: { model: deeplabv3plus }, published: b6_deeplabv3plus }
  - label: deeplabv3plus (a1 weights)
    set: { model: deeplabv3plus, models.deeplabv3plus.encoder: resnet50.a1_in1k }
    published: b6_deeplabv3plus
  - { label: cpfnet, set: { model: cpfnet }, published: b6_cpfnet }
  - label: cpfnet (a1 weights)
    set: { model: cpfnet, models.cpfnet.encoder: resnet34.a1_in1k }
    published: b6_cpfnet
  - { label: fcn, set: { model: fcn }, published: b6_fcn }
  - { label: segnet, set: { model: segnet }, published: b6_segnet }
  - { label: sgunet, set: { model: sgunet }, published: b6_sgunet }
  - { label: unet, set: { model: unet, recipe: gong }, cpu: { train.max_steps: 191 }, published: b6_unet }
  - { label: transunet, set: { model: transunet }, published: b6_transunet }
  - { label: trfe, set: { model: trfe }, published: b6_trfe }
  - { label: trfe_plus, set: { model: trfe_plus }, published: b6_trfe_plus }
  - { label: trfe (a part of TG3K), set: { model: trfe, data.tg3k: part }, published: b6_trfe, budgets: [cpu, gpu] }
  - label: trfe_plus (a part of TG3K)
    set: { model: trfe_plus, data.tg3k: part }
    published: b6_trfe_plus
    budgets: [cpu, gpu]
  - { label: unetpp, set: { model: unetpp } }
  - { label: uctransnet, set: { model: uctransnet }, published: b14_uctransnet }
  - { label: swin_unet, set: { model: swin_unet }, published: b14_swin_unet }
  - { label: cgnet, set: { model: cgnet }, published: b14_cgnet }
  - { label: swin_mlp, set: { model: swin_mlp } }
