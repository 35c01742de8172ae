# scCube's sweep over the number of cells in a spot, with its gapless square bins. Add --sc_input.
mode: generate_and_run
simulator: sccube
sccube:
  platform: st
  resolutions: [5, 10, 20, 30, 50, 100]
  assay:
    gapless: true
