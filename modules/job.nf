include { engineOptions              } from './containers'
include { onFailure ; secondsAllowed } from './failures'
include { condaFile ; image          } from './software'

// The plan, or a group of its jobs. It arrives on standard input, so no text of the user's ever reaches the shell.
process JOB {
    tag { group.label }
    ext gpu: { group.demands.gpu }, demands: { group.demands }
    conda { condaFile(group) }
    container { image(group) }
    containerOptions { engineOptions(group) }
    errorStrategy { onFailure(group, task) }

    input:
    tuple val(group), path(needs, stageAs: 'inputs/*')
    stdin

    // The plan, or a folder for each job.
    output:
    path "${group.phase}*", type: 'any', emit: folders

    script:
    def stage = "${program('spotcube-stage')} ${group.phase == 'plan' ? 'plan' : 'jobs'} --cpus ${task.cpus}"
    def command = group.phase == 'command' ? "${program('spotcube-command')} ${group.needs[0]} ${group.jobs[0].id} ${task.cpus}" : stage
    """
    ${task.conda ? 'SPOTCUBE_PREFIX=$CONDA_PREFIX' : ''} ${program('spotcube-task')} ${secondsAllowed(task.time)} ${command}
    """
}

// They are not in bin/, since Docker would then get the folder that holds both that and the work folder, writable.
def program(name) {
    "\"${workflow.projectDir}/libexec/${name}\""
}
