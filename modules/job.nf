include { engineOptions              } from './containers'
include { onFailure ; secondsAllowed } from './failures'
include { condaFile ; image          } from './software'

// The plan, or one of its jobs. It arrives on standard input, so no text of the user's ever reaches the shell.
process JOB {
    tag { job.label }
    ext gpu: { job.gpu }, threaded: { job.threaded }
    conda { condaFile(job) }
    container { image(job) }
    containerOptions { engineOptions(job) }
    errorStrategy { onFailure(job, task) }

    input:
    tuple val(job), path(needs, stageAs: 'inputs/*')
    stdin

    output:
    path "${job.id}", emit: folder

    script:
    def stage = "spotcube-stage ${job.phase == 'plan' ? 'plan' : 'job'} --cpus ${task.cpus}"
    def command = job.phase == 'command' ? "spotcube-command ${job.needs[0]} ${job.id} ${task.cpus}" : stage
    """
    ${task.conda ? 'SPOTCUBE_PREFIX=$CONDA_PREFIX' : ''} spotcube-task ${secondsAllowed(task.time)} ${command}
    """
}
