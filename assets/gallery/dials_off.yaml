tissue:
  kind: mixed
  proportions: [acinar]
  layers:
    - {shape: circle, centre: [500, 500], radius: 220, type: beta}
