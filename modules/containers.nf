include { absolutePath ; givenParams } from './given'
include { inputPaths ; spellings } from './paths'
include { image } from './software'

// What a job's container may see and use. Paths are the same inside as outside.
def engineOptions(job) {
    if (!image(job)) {
        return null
    }
    def docker = workflow.containerEngine == 'docker'
    def writable = job.phase in ['plan', 'report'] ? outputPaths() : []
    def readable = [workflow.projectDir.resolve('src')].collectMany { path -> spellings(path) }
    readable += job.phase == 'report' ? [workflow.launchDir] : job.phase in ['plan', 'prepare', 'train', 'export'] ? inputPaths() : []

    // Under Docker, Nextflow mounts the folder that holds both bin/ and the work folder, and a second mount is an error.
    def bin = workflow.projectDir.resolve('bin')
    def taken = docker ? [commonFolder(bin, workflow.workDir), bin] : []
    readable += docker ? [] : spellings(bin)
    writable += !docker ? spellings(workflow.workDir) : taken[0].parent ? [workflow.workDir] : []
    writable = outermost(writable - taken)
    readable = outermost(readable - taken - writable)

    def mounts = (readable + writable).sort { path -> path.nameCount }.collect { path -> mount(path, path in readable) }
    // A short, plain name for the task's folder: R and Unix sockets accept no other for temporary files.
    def options = mounts + ['--mount "type=bind,src=$NXF_TASK_WORKDIR,dst=/spotcube-task"', '--env SPOTCUBE_TASK=/spotcube-task']
    if (docker) {
        options += (readable + writable + taken).any { path -> path.toString() == '/tmp' } ? [] : ['--tmpfs /tmp:exec']
        options += job.gpu ? ['--gpus all'] : []
    }
    else {
        // Without --no-eval, the engine itself hands the names of the mounts to a shell.
        options += ['--contain', '--no-eval'] + (job.gpu ? ['--nv'] : [])
    }
    return options.join(' ')
}

def outputPaths() {
    def outdir = absolutePath(givenParams().outdir.toString())
    // If it cannot be made, the plan says why.
    outdir.toFile().mkdirs()
    return outdir.isDirectory() ? spellings(outdir) : []
}

def commonFolder(path, other) {
    other.startsWith(path) ? path : commonFolder(path.parent, other)
}

def outermost(paths) {
    paths.toSorted { path -> path.nameCount }.inject([]) { kept, path -> kept.any { folder -> path.startsWith(folder) } ? kept : kept + [path] }
}

// Quoted twice: as CSV for the engine, and then for the shell.
def mount(path, readOnly) {
    def fields = ['type=bind', "src=${path}", "dst=${path}"] + (readOnly ? ['readonly'] : [])
    def csv = fields.collect { field -> '"' + field.replace('"', '""') + '"' }.join(',')
    return "--mount '" + csv.replace("'", "'\\''") + "'"
}
