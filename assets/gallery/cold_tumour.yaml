tissue:
  kind: cold_tumour
  tumour: [ductal]
  immune: [macrophage]
  stroma: [activated_stellate]
