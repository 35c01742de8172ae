// A failed task has no outputs, so its folder takes this way to the jobs that report it.

def failureList() {
    workflow.workDir.resolve("failed/${workflow.sessionId}-${workflow.runName}")
}

def onFailure(job, workDir, exitStatus, mayRetry) {
    // 2147483647 is the status of a job that was killed before it could leave one.
    if (mayRetry && exitStatus in ((130..145) + [104, 2147483647])) {
        return 'retry'
    }
    if (!workDir || !(job.phase in ['method', 'command', 'derive'])) {
        return 'finish'
    }
    def folder = workDir.resolve(job.id)
    def errors = workDir.resolve('.command.err')
    folder.mkdirs()
    folder.resolve('exit_status').text = exitStatus.toString()
    folder.resolve('stderr').bytes = errors.exists() ? errors.bytes : ''.bytes
    failureList().mkdirs()
    failureList().resolve(job.id).text = folder.toString()
    return 'ignore'
}

def failedFolders() {
    failureList().exists() ? failureList().listFiles().collect { note -> workflow.workDir.resolve(note.text) } : []
}
