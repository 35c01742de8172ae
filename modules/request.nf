// What the plan needs to know of the launch. It restores the values whose type Nextflow has guessed.
def planRequest(bringsEnvironments) {
    groovy.json.JsonOutput.toJson([
        // They come from the session, since as a process's input they would make -resume repeat jobs.
        params: asJson(workflow.session.params),
        command_line: workflow.commandLine,
        params_file: System.getenv('NXF_PARAMS_FILE'),
        launch_dir: workflow.launchDir.toString(),
        home: System.getenv('HOME') ?: System.getProperty('user.home'),
        brings_environments: bringsEnvironments,
    ])
}

// A key that is no text, or a date, is YAML's guess at a word of the params file.
def asJson(value) {
    if (value instanceof Map) {
        return value.findAll { name, _inner -> name instanceof CharSequence }.collectEntries { name, inner -> [name, asJson(inner)] }
    }
    if (value instanceof List) {
        return value.collect { inner -> asJson(inner) }
    }
    return value instanceof Number || value instanceof Boolean ? value : value instanceof Date ? null : value?.toString()
}
