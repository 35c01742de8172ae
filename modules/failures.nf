// A failed task has no outputs, so its folder takes this way to the jobs that report it.

def failureList() {
    workflow.workDir.resolve("failed/${workflow.sessionId}-${workflow.runName}")
}

// Early enough for the task to end by itself, and so to say why, before the scheduler steps in.
def secondsAllowed(time) {
    def seconds = time.toSeconds()
    return seconds - Math.min(120, seconds.intdiv(4))
}

def deservesRetry(task) {
    // 140 is the time limit. 2147483647 is the status of a job that was killed before it could leave one.
    def limit = task.resourceLimits?.time as nextflow.util.Duration
    def hopeless = task.exitStatus == 140 && limit && task.time >= limit
    return task.attempt <= task.maxRetries && !hopeless && task.exitStatus in ((130..145) + [104, 2147483647])
}

def onFailure(job, task) {
    if (deservesRetry(task)) {
        return 'retry'
    }
    if (!task.workDir || !(job.phase in ['method', 'command', 'derive'])) {
        return 'finish'
    }
    def folder = task.workDir.resolve(job.id)
    def said = task.workDir.resolve('.command.log')
    def cause = task.previousException?.cause
    folder.mkdirs()
    folder.resolve('exit_status').text = task.exitStatus.toString()
    // A job that the scheduler refused has no log, but the refusal has a reason.
    folder.resolve('stderr').bytes = said.exists() ? said.bytes : (cause?.hasProperty('reason') ? cause.reason : cause?.message ?: '').bytes
    failureList().mkdirs()
    failureList().resolve(job.id).text = folder.toString()
    return 'ignore'
}

def failedFolders() {
    failureList().exists() ? failureList().listFiles().collect { note -> workflow.workDir.resolve(note.text) } : []
}
