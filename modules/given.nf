// The params as the user wrote them, in types that JSON can hold.
def givenParams() {
    // They come from the session, since as a process's input they would make -resume repeat jobs.
    asWritten(workflow.session.params.findAll { name, _value -> name != 'help' }, '-')
}

def asWritten(value, flag) {
    if (value instanceof Map) {
        return value.collectEntries { name, inner -> [name, asWritten(inner, flag == '-' ? "--${name}" : "${flag}.${name}")] }
    }
    if (value instanceof List) {
        return value.collect { inner -> asWritten(inner, flag) }
    }
    if (!(value instanceof Number || value instanceof Boolean)) {
        return value?.toString()
    }
    // Nextflow turns `--annot 007` into 7 and `--annot TRUE` into true, but Java still has the command line.
    def typed = System.getProperty('sun.java.command', '').findAll("(?<= ${java.util.regex.Pattern.quote(flag)}[ =])\\S+").reverse().find { word ->
        value instanceof Boolean ? word.equalsIgnoreCase(value.toString()) : word.isDouble() && word.toDouble() == value.toDouble()
    }
    return typed && typed != value.toString() ? typed : value
}

def absolutePath(text) {
    def home = System.getenv('HOME') ?: System.getProperty('user.home')
    workflow.launchDir.resolve(text == '~' || text.startsWith('~/') ? home + text.substring(1) : text)
}
