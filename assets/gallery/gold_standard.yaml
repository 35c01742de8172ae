platform: visium
assay:
  diameter: 55
  pitch: 100
