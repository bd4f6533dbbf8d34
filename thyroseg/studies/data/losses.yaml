title: "Paper A, Table 1: the loss"
note: >-
  The formula that paper A prints as its Dice loss is soft Jaccard, so its rows stand beside both forms. Its F1 column
  is left out, since F1 is Dice. It states no split, so compare its ranking and not its figures.
metrics: [dice, precision, recall]
reference: BCE + Dice
rows:
  - { label: BCE, set: { model: swin_mlp, loss: bce }, published: a1_bce }
  - { label: Dice, set: { model: swin_mlp, loss: dice }, published: a1_dice }
  - { label: BCE + Dice, set: { model: swin_mlp, loss: bce_dice }, published: a1_bce_dice }
  - { label: Jaccard, set: { model: swin_mlp, loss: jaccard }, published: a1_dice }
  - { label: BCE + Jaccard, set: { model: swin_mlp, loss: bce_jaccard }, published: a1_bce_dice }
