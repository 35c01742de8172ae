# A silver standard made from your own cells, as Spotless made its own. Add --sc_input.
mode: generate_and_run
preset: silver
synthspot:
  type: [aud, add, auo, ado, adcd, apdcd, adrcd, arrcd, arm]
  reps: 10
