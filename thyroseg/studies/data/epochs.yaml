title: "Paper B, Table 2: the length of training"
note: The weights at the end of each epoch named, from one run. Dice is the paper's F1.
metrics: [precision, recall, dice, accuracy, iou, auc]
extras: milestones
rows:
  - { label: swin_attn, set: { model: swin_attn }, cpu: { train.milestones: [1, 2, 3, 4] } }
