tissue:
  kind: mixed_tumour
  tumour: [ductal]
  immune: [macrophage]
  stroma: [activated_stellate]
