// Where a job finds its packages: in an image, in a conda environment, or else on the host.

def usesConda() {
    !workflow.containerEngine && workflow.session.config.navigate('conda.enabled') as Boolean
}

def environmentFile(job) {
    workflow.projectDir.resolve("src/spotcube/environments/${job.environment}.yml")
}

// A GPU variant has the same pins, with a CUDA build of torch.
def variant(job) {
    job.gpu && environmentFile(job).text.contains('pytorch-cpu=') ? "${job.environment}-gpu" : job.environment
}

def condaFile(job) {
    if (!usesConda() || job.phase == 'command') {
        return null
    }
    if (variant(job) == job.environment) {
        return environmentFile(job).toString()
    }
    return workflow.workDir.resolve("environments/${variant(job)}.yml").toString()
}

def image(job) {
    if (!workflow.containerEngine) {
        return null
    }
    if (job.phase == 'command') {
        return job.container
    }
    // As in containers/build. An image that was built from other pins has another tag, so it is never used.
    def tag = environmentFile(job).bytes.sha256().take(12)
    if (imagePrefix() || workflow.containerEngine == 'docker') {
        return "${imagePrefix()}spotcube-${variant(job)}:${tag}".toString()
    }
    return imageFolder().resolve("spotcube-${variant(job)}-${tag}.sif").toString()
}

def imagePrefix() {
    workflow.session.params.image_prefix ?: ''
}

def imageFolder() {
    def folder = workflow.session.params.image_dir
    return folder ? workflow.launchDir.resolve(folder.toString()) : workflow.projectDir.resolve('containers/sif')
}

// Makes ready what these jobs need, and returns what is wrong.
def softwareProblems(jobs) {
    def ours = jobs.findAll { job -> job.phase != 'command' }.unique(false) { job -> variant(job) }
    return usesConda() ? condaProblems(ours) : workflow.containerEngine ? imageProblems(ours) : []
}

def condaProblems(jobs) {
    jobs.findAll { job -> variant(job) != job.environment }.each { job ->
        def spec = file(condaFile(job))
        spec.parent.mkdirs()
        spec.text = environmentFile(job).text.replace('pytorch-cpu=', 'pytorch-gpu=')
    }
    // conda, unlike micromamba, applies a file's own variables only after it has run pip. Only methods are at risk.
    def pinned = workflow.session.config.navigate('conda.useMicromamba') || System.getenv('PIP_NO_DEPS')
    if (!pinned && jobs.any { job -> !(job.environment in ['core', 'vae']) && environmentFile(job).text.contains('PIP_NO_DEPS') }) {
        return ['conda would let pip change the pinned packages. Put micromamba on PATH, or first run: export PIP_NO_DEPS=1']
    }
    return []
}

def imageProblems(jobs) {
    def docker = workflow.containerEngine == 'docker'
    if (workflow.session.params.image_dir && (docker || imagePrefix())) {
        return ['image_dir: it has no use with Docker, or with image_prefix. Leave one out.']
    }
    if (imagePrefix()) {
        return []
    }
    if (!docker && imageFolder().toString().find('[$*?\\[\\]{}\\p{Cntrl}]')) {
        return ["image_dir: Nextflow would pass ${imageFolder()} to a shell. Rename the folder."]
    }
    if (docker && !succeeds(['docker', 'version'])) {
        return ['Docker does not answer. Check that `docker version` works for you.']
    }
    def missing = jobs.findAll { job -> docker ? !succeeds(['docker', 'image', 'inspect', image(job)]) : !new File(image(job)).exists() }
    def names = missing.collect { job -> variant(job) }.join(' ')
    def fix = docker ? "containers/build ${names}" : "containers/convert ${names}, on a machine with Docker"
    return missing ? ["These images are missing or out of date: ${missing.collect { job -> image(job) }.join(', ')}. To make them, run: ${fix}"] : []
}

def succeeds(command) {
    new ProcessBuilder(['env'] + command).redirectOutput(ProcessBuilder.Redirect.DISCARD).redirectErrorStream(true).start().waitFor() == 0
}
