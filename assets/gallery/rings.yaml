tissue:
  kind: mixed
  proportions: [acinar]
  layers:
    - shape: circle
      centre: [270, 720]
      radius: 130
      type: beta
      rings:
        - {width: 60, type: alpha}
    - shape: oval
      centre: [620, 320]
      axes: [200, 100]
      angle: 20
      type: beta
      rings:
        - {width: 50, type: alpha}
        - {width: 50, type: delta, purity: 0.8, infiltration: [macrophage]}
