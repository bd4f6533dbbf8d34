title: "Paper B, untested claims: gates, pretraining and symmetry"
note: >-
  Each row changes one thing. Mirror averaging scores the same weights. Mirror consistency trains on each scan and its
  mirror image, so at the cpu budget it sees half as many scans.
metrics: [dice, iou]
reference: as published
rows:
  - { label: as published, set: { model: swin_attn }, cpu: { train.milestones: [1, 2, 3, 4] } }
  - { label: no gates, set: { model: swin_attn, models.swin_attn.gates: false } }
  - { label: no pretraining, set: { model: swin_attn, train.pretrained: false } }
  - label: mirror averaging
    set: { model: swin_attn, evaluate.mirror: true }
    cpu: { train.milestones: [1, 2, 3, 4] }
  - label: mirror consistency
    set: { model: swin_attn, train.mirror_consistency: 1 }
    cpu: { train.batch_size: 8 }
