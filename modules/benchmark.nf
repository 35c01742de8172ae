// Nextflow 25.04's strict parser fails if a module that has includes is itself included from two files.
include { launchProblems ; refusal     } from './checks'
include { failedFolders                } from './failures'
include { absolutePath ; givenParams   } from './given'
include { softwareProblems ; usesConda } from './software'

include { JOB as PLAN     } from './job'
include { JOB as PREPARE  } from './job'
include { JOB as TRAIN    } from './job'
include { JOB as SIMULATE } from './job'
include { JOB as POSE     } from './job'
include { JOB as EXPORT   } from './job'
include { JOB as METHOD   } from './job'
include { JOB as COMMAND  } from './job'
include { JOB as DERIVE   } from './job'
include { JOB as SCORE    } from './job'
include { JOB as REPORT   } from './job'

// Runs the plan's jobs phase by phase. What passes between phases is the list of jobs, and the folders made so far.
workflow BENCHMARK {
    // The plan checks every param and input, and lists the jobs. Their ids carry the digests of the code and the files.
    def planning = [id: 'plan.json', phase: 'plan', label: 'params and inputs', environment: 'core']
    def obstacles = launchProblems() ?: softwareProblems([planning])
    if (obstacles) {
        error(refusal(obstacles))
    }

    def planned = PLAN(channel.of([planning, []]), request()).folder.map { path ->
        def plan = new groovy.json.JsonSlurper().parseText(path.text)
        def problems = plan.problems ? [plan.message] : softwareProblems(plan.jobs)
        if (problems) {
            error(refusal(problems))
        }
        log.info(plan.summary)
        [jobs: plan.jobs, folders: [:]]
    }

    def prepared = after(planned, PREPARE(jobs(planned, 'prepare'), texts(planned, 'prepare')).folder)
    def trained = after(prepared, TRAIN(jobs(prepared, 'train'), texts(prepared, 'train')).folder)
    def simulated = after(trained, SIMULATE(jobs(trained, 'simulate'), texts(trained, 'simulate')).folder)
    def posed = after(simulated, POSE(jobs(simulated, 'pose'), texts(simulated, 'pose')).folder)
    def exported = after(posed, EXPORT(jobs(posed, 'export'), texts(posed, 'export')).folder)
    def commands = COMMAND(jobs(exported, 'command'), texts(exported, 'command')).folder
    def estimated = after(exported, METHOD(jobs(exported, 'method'), texts(exported, 'method')).folder.mix(commands))
    def derived = after(estimated, DERIVE(jobs(estimated, 'derive'), texts(estimated, 'derive')).folder)
    def scored = after(derived, SCORE(jobs(derived, 'score'), texts(derived, 'score')).folder)
    def reported = REPORT(jobs(scored, 'report'), texts(scored, 'report')).folder

    def closing = []
    reported.subscribe { folder -> closing.add(folder.resolve('closing.txt').text) }
    workflow.onComplete = { closing.each { words -> log.info(words) } }
}

def request() {
    groovy.json.JsonOutput.toJson([
        params: givenParams(),
        launch_dir: workflow.launchDir.toString(),
        home: absolutePath('~').toString(),
        brings_environments: workflow.containerEngine != null || usesConda(),
    ])
}

def jobs(progress, phase) {
    progress.flatMap { state ->
        state.jobs
            .findAll { job -> job.phase == phase && job.needs.every { id -> state.folders.containsKey(id) } }
            .collect { job -> [job, job.needs.collect { id -> state.folders[id] }] }
    }
}

// The same jobs in the same order, for standard input. The strict parser takes no stdin within a tuple.
def texts(progress, phase) {
    jobs(progress, phase).map { job, _needs -> groovy.json.JsonOutput.toJson(job) }
}

def after(progress, folders) {
    progress
        .combine(folders.toList().map { made -> [made + failedFolders()] })
        .map { state, made -> state + [folders: state.folders + made.collectEntries { folder -> [folder.name, folder] }] }
}
