tissue:
  kind: compartmentalised_tumour
  tumour: [ductal]
  immune: [macrophage]
  stroma: [activated_stellate]
