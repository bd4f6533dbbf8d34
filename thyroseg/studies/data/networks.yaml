title: "Paper A, Table 2: the network"
note: >-
  Our Swin-Unet is pretrained, as its authors intend; paper A does not say whether its own was. Its F1 column is left
  out, since F1 is Dice. It states no split, so compare its ranking and not its figures.
metrics: [dice, precision, recall]
reference: swin_mlp
extras: masks
rows:
  - { label: swin_unet, set: { model: swin_unet }, published: a2_swin_unet }
  - { label: unet, set: { model: unet }, cpu: { recipes.paper_a.schedule: constant }, published: a2_unet }
  - { label: swin_mlp, set: { model: swin_mlp }, published: a2_swin_mlp }
