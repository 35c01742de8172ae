tissue:
  kind: mixed
  proportions: {acinar: 4, ductal: 1}
  layers:
    - {shape: circle, centre: [240, 760], radius: 160, type: alpha}
    - shape: oval
      centre: [720, 730]
      axes: [240, 110]
      angle: 30
      type: beta
      purity: 0.7
      infiltration: {macrophage: 2, endothelial: 1}
    - {shape: irregular, centre: [500, 290], radius: 290, type: delta}
