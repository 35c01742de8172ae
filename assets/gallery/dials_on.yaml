tissue:
  kind: mixed
  proportions: [acinar]
  layers:
    - {shape: circle, centre: [500, 500], radius: 220, type: beta}
assay:
  ambient: 0.05
  bleed: 0.3
