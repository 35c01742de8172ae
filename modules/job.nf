include { onFailure } from './failures'

// One job of the plan. It arrives on standard input, so no text of the user's ever reaches the shell.
process JOB {
    tag { job.label }
    errorStrategy { onFailure(job, task.workDir, task.exitStatus, task.attempt <= task.maxRetries) }

    input:
    tuple val(job), path(needs, stageAs: 'inputs/*')
    stdin

    output:
    path "${job.id}", emit: folder

    script:
    """
    spotcube-stage job --cpus ${task.cpus}
    """
}
