// What must be right before the first job can start. The plan checks all else.
def launchMistakes() {
    paramMistakes(workflow.session.params) + folderMistakes()
}

// The message for error(). The run will end with exit status 2, as a user's mistake does under `spotcube run`.
def refusal(mistakes) {
    // Nextflow exits with 1 once it has tidied up, and only then is this hook called.
    Runtime.runtime.addShutdownHook(new Thread({ Runtime.runtime.halt(2) }))
    return mistakes.join('\n')
}

def paramMistakes(given) {
    def count = ['[1-9][0-9]*', 'a whole number above 0']
    def memory = ['[1-9][0-9]*([.][0-9]+)?[. ]?[MGT]B', 'an amount such as 16GB']
    def name = ['[\\w.,@+-]+', 'a name of letters, digits and _ . , @ + -']
    def line = ['.*', 'one line']
    def expected = [
        max_cpus: count,
        max_retries: count,
        start_memory: memory,
        max_memory: memory,
        max_time: ['[1-9][0-9]*([.][0-9]+)?[. ]?[smhd]', 'a time such as 90m, 12h or 2d'],
        partition: name,
        gpu_partition: name,
        account: name,
        cluster_options: line,
        gpu_options: line,
        image_prefix: ['\\w[\\w./:-]*', 'the start of an image name, such as registry.example.org/lab/'],
    ]
    def bare = expected.keySet().findAll { key -> given[key].toString() == 'true' }
    def wrong = expected.findAll { key, rule -> given[key] != null && !(key in bare) && !given[key].toString().matches(rule[0]) }
    return bare.collect { key -> "${key}: no value was given. One that starts with a hyphen is written as --${key}=VALUE." } + wrong.collect { key, rule -> "${key}: expected ${rule[1]}; got '${given[key]}'." }
}

// Nextflow writes these folders into its own scripts, and does not quote them all.
def folderMistakes() {
    def engine = workflow.containerEngine
    def scheduled = workflow.session.config.navigate('process.executor') as Boolean
    def unsafeInContainer = engine == 'docker' ? '[^\\p{L}\\p{N}_/.+@%=~ -]' : '[^\\p{L}\\p{N}_/.+@=~-]'
    def unsafeInWork = scheduled ? '[^\\p{L}\\p{N}_/.+@=~-]' : engine ? unsafeInContainer : '[$](?![(])|[*?\\[\\]{}\\p{Cntrl}]'
    def folders = [
        [workflow.session.workDir, unsafeInWork, 'work folder', 'Name another with -work-dir'],
        [workflow.projectDir, engine ? unsafeInContainer : '[$`"\\\\:\\p{Cntrl}]', 'pipeline', 'Move it'],
    ]
    return folders.findResults { path, unsafe, what, fix ->
        def sign = "${path} ${path.exists() ? path.toRealPath() : ''}".toString().replaceFirst(' (?=/|$)', '').find(unsafe)
        sign ? "The path of the ${what}, ${path}, holds '${sign}', which Nextflow would pass to a shell. ${fix}. Your own files and outdir may have any names." : null
    }
}
