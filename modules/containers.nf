include { absolutePath ; givenParams         } from './given'
include { firstLink ; inputPaths ; spellings } from './paths'
include { image                              } from './software'

// What a job's container may see and use. Paths are the same inside as outside.
def engineOptions(job) {
    if (!image(job)) {
        return null
    }
    def docker = workflow.containerEngine == 'docker'
    // Under Docker, Nextflow mounts the folder that holds both bin/ and the work folder, and a second mount is an error.
    def bin = workflow.projectDir.resolve('bin')
    def taken = docker ? [commonFolder(bin, workflow.workDir), bin].findAll { folder -> folder.parent } : []
    def work = !docker ? spellings(workflow.workDir) : taken.size() == 2 ? [workflow.workDir] : []
    def writable = (work + (job.phase in ['plan', 'report'] ? outputPaths() : [])).unique() - taken
    def readable = outermost(readablePaths(job) - taken - writable - spellings(workflow.workDir))

    def mounted = readable + writable + taken
    // A link that lies in a mounted folder is followed inside the container, to another of the path's spellings.
    def options = (readable + writable)
        .findAll { path -> !mounted.any { folder -> firstLink(path)?.parent?.startsWith(folder) } }
        .sort { path -> path.nameCount }
        .collect { path -> mount(path, path in readable) }
    // A short, plain name for the task's folder: R and Unix sockets accept no other for temporary files.
    options += ['--mount "type=bind,src=$NXF_TASK_WORKDIR,dst=/spotcube-task"', '--env SPOTCUBE_TASK=/spotcube-task']
    if (docker) {
        options += mounted.any { path -> path.toString() == '/tmp' } ? [] : ['--tmpfs /tmp:exec']
        options += job.gpu ? ['--gpus all'] : []
    }
    else {
        // The task's folder is outside the work folder where a site has set `scratch`.
        options += ['--bind "$NXF_TASK_WORKDIR"', '--pwd "$NXF_TASK_WORKDIR"']
        // Without --no-eval, the engine hands the values of variables to a shell.
        options += ['--contain', '--no-eval'] + (job.gpu ? ['--nv'] : [])
    }
    return options.join(' ')
}

def readablePaths(job) {
    def code = ['bin', 'src'].collectMany { name -> spellings(workflow.projectDir.resolve(name)) }
    // An outdir such as ../results leads through the launch folder.
    return code + (job.phase == 'report' ? [workflow.launchDir].findAll { folder -> folder.parent } : job.phase in ['plan', 'prepare', 'train', 'export'] ? inputPaths() : [])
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
