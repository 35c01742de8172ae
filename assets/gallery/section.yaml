platform: imaging
assay:
  panel: all
