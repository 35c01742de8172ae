# spotcube run --demo --method_files assets/own_method/mixture.yml
name: mixture
command: Rscript mixture.R {reference} {slide} {output} {iterations}
format: mtx
share: rna
settings:
  iterations: 200
