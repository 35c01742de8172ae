tissue:
  kind: mixed
  proportions: {acinar: 4, ductal: 1}
  layers:
    - {shape: irregular, centre: [600, 550], radius: 360, type: [alpha, beta], name: islet}
    - {shape: vessel, start: [0, 200], end: [1000, 700], width: 60, type: endothelial, name: vessel}
    - {shape: vessel, start: [400, 400], end: [250, 1000], width: 35, type: endothelial, name: vessel}
