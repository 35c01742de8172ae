// Called once the plan has found nothing of the user's in the way. Returns what is wrong.
def claimOutdir(outdir) {
    def trace = workflow.launchDir.resolve(workflow.session.config.navigate('trace.file').toString())
    def published = workflow.launchDir.resolve(outdir).resolve('pipeline_info/trace.tsv')
    published.parent.toFile().mkdirs()
    if (!published.parent.toFile().canWrite()) {
        return ["outdir: cannot write in ${outdir}. Name another folder."]
    }
    // Unless the user has sent it elsewhere, the trace is linked while it grows, and moved when Nextflow has closed it.
    if (trace.parent.name == '.nextflow') {
        published.toFile().delete()
        ['ln', '-s', trace.toString(), published.toString()].execute().waitFor()
        Runtime.runtime.addShutdownHook(new Thread({ java.nio.file.Files.move(trace, published, java.nio.file.StandardCopyOption.REPLACE_EXISTING) }))
    }
    return []
}
