include { image } from './software'

// What a task's container may see and use. Paths are the same inside as outside.
def engineOptions(group) {
    if (!image(group)) {
        return null
    }
    def docker = workflow.containerEngine == 'docker'
    def code = ['libexec', 'src'].collect { name -> workflow.projectDir.resolve(name) }
    def readable = outermost(code + (group.phase == 'plan' ? dataFolders() : group.files.collect { path -> workflow.launchDir.resolve(path) }))
    // Under Docker, Nextflow itself mounts what a task needs of the work folder.
    def writable = (docker ? [] : [workflow.session.workDir]) + (group.outdir ? [workflow.launchDir.resolve(group.outdir)] : [])
    def options = (readable + writable).unique().sort { path -> path.nameCount }.collect { path -> mount(path, !(path in writable)) }

    // A short, plain name for the task's folder: R and Unix sockets accept no other for temporary files.
    options += ['--mount "type=bind,src=$NXF_TASK_WORKDIR,dst=/spotcube-task"', '--env SPOTCUBE_TASK=/spotcube-task']
    if (docker) {
        options += (readable + writable).any { path -> path.toString() == '/tmp' } ? [] : ['--tmpfs /tmp:exec']
        options += group.demands.gpu ? ["\$(\"${workflow.projectDir}/libexec/docker-gpus\")"] : []
    }
    else {
        // The task's folder is outside the work folder where a site has set `scratch`.
        options += ['--bind "$NXF_TASK_WORKDIR"', '--pwd "$NXF_TASK_WORKDIR"']
        // Without --no-eval, the engine hands the values of variables to a shell.
        options += ['--contain', '--no-eval'] + (group.demands.gpu ? ['--nv'] : [])
    }
    return options.join(' ')
}

// The plan follows the user's globs and links wherever they lead, and tells each job its files. The image keeps its own system.
def dataFolders() {
    def top = new File('/').listFiles().findAll { folder -> !folder.name.matches('s?bin|boot|dev|etc|lib.*|proc|run|sys|usr|[.].*') }
    def others = ['/run/media', '/usr/local/share', workflow.launchDir.toString()].collect { name -> new File(name) }
    return (top + others).findAll { folder -> folder.parent && folder.isDirectory() && folder.canRead() }.collect { folder -> folder.toPath() }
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
