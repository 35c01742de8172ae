# Spotless' seqFISH+ gold standards, rebuilt from the single cells. Add --sp_input with a section whose column `fov`
# names the fields. Add --section.reference all_cells for Spotless' reference, which holds the spots' own cells.
mode: run_section
section:
  assay:
    field_key: fov
    # 55 µm discs at 0.103 µm per pixel, three by three in a field of 2,000 pixels
    diameter: 533.98058
    centres:
      [[466.01942, 466.01942], [466.01942, 1000], [466.01942, 1533.98058],
       [1000, 466.01942], [1000, 1000], [1000, 1533.98058],
       [1533.98058, 466.01942], [1533.98058, 1000], [1533.98058, 1533.98058]]
