include { failedFolders   } from './failures'
include { PLAN            } from './plan'
include { JOB as PREPARE  } from './job'
include { JOB as TRAIN    } from './job'
include { JOB as SIMULATE } from './job'
include { JOB as EXPORT   } from './job'
include { JOB as METHOD   } from './job'
include { JOB as COMMAND  } from './job'
include { JOB as DERIVE   } from './job'
include { JOB as SCORE    } from './job'
include { JOB as REPORT   } from './job'

// Runs the plan's jobs phase by phase. What passes between phases is the list of jobs, and the folders made so far.
workflow BENCHMARK {
    take:
    given

    main:
    def request = [params: given, launch_dir: workflow.launchDir.toString(), brings_environments: false]
    def planned = PLAN(groovy.json.JsonOutput.toJson(request)).plan.map { path -> readPlan(path) }

    def prepared = after(planned, PREPARE(jobs(planned, 'prepare')).folder)
    def trained = after(prepared, TRAIN(jobs(prepared, 'train')).folder)
    def simulated = after(trained, SIMULATE(jobs(trained, 'simulate')).folder)
    def exported = after(simulated, EXPORT(jobs(simulated, 'export')).folder)
    def estimated = after(exported, METHOD(jobs(exported, 'method')).folder.mix(COMMAND(jobs(exported, 'command')).folder))
    def derived = after(estimated, DERIVE(jobs(estimated, 'derive')).folder)
    def scored = after(derived, SCORE(jobs(derived, 'score')).folder)

    def closing = []
    REPORT(jobs(scored, 'report')).folder.subscribe { folder -> closing.add(folder.resolve('closing.txt').text) }
    workflow.onComplete = { closing.each { words -> log.info(words) } }
}

def readPlan(path) {
    def plan = new groovy.json.JsonSlurper().parseText(path.text)
    if (plan.problems) {
        error(plan.message)
    }
    log.info(plan.summary)
    return [jobs: plan.jobs, folders: [:]]
}

def jobs(progress, phase) {
    progress
        .flatMap { state ->
            state.jobs
                .findAll { job -> job.phase == phase && job.needs.every { id -> state.folders.containsKey(id) } }
                .collect { job -> [job, job.needs.collect { id -> state.folders[id] }] }
        }
        .multiMap { job, needs ->
            files: [job, needs]
            text: groovy.json.JsonOutput.toJson(job)
        }
}

def after(progress, folders) {
    progress
        .combine(folders.toList().map { made -> [made + failedFolders()] })
        .map { state, made -> state + [folders: state.folders + made.collectEntries { folder -> [folder.name, folder] }] }
}
