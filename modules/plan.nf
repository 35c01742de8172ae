// Checks every param and input, and lists the jobs.
process PLAN {
    tag 'params and inputs'
    // The jobs' ids carry the digests of the code and of the user's files, so the plan is always made anew.
    cache false

    input:
    stdin

    output:
    path 'plan.json', emit: plan

    script:
    """
    spotcube-stage plan
    """
}
