"""The task of deconvolution."""

from spotcube.scoring import deconvolution
from spotcube.tasks.base import Diagnosis, Findings, Task
from spotcube.tasks.deconvolution import advice, diagnosis, figures, findings, study_report
from spotcube.tasks.deconvolution.analyses import case_study, null, rare_types, stability
from spotcube.tasks.deconvolution.annotations import read_annotations
from spotcube.tasks.deconvolution.methods import METHODS
from spotcube.tasks.deconvolution.params import DeconvolutionParams
from spotcube.tasks.deconvolution.prediction import predicted_errors
from spotcube.tasks.deconvolution.slide_checks import check_slide
from spotcube.tasks.deconvolution.sweep.findings import with_sweeps

TASK = Task(
    methods=METHODS,
    params=DeconvolutionParams,
    make_problem=None,
    scorer=deconvolution,
    draw_slide=figures.draw_slide,
    results_folder="proportions",
    hands_back=True,
    draws_genes=False,
    purpose="of cell-type deconvolution",
    check_slide=check_slide,
    read_annotations=read_annotations,
    diagnosis=Diagnosis(
        write=diagnosis.diagnose,
        fits=diagnosis.fits,
        files=diagnosis.diagnosis_files,
        misfits=diagnosis.misfits,
        warnings=advice.missing_tissue,
    ),
    findings=with_sweeps(
        Findings(
            write=findings.write_findings,
            files=findings.findings_files,
            ranking_columns=predicted_errors,
            annotate=findings.annotate_slide,
            points=advice.key_points,
            slide_points=study_report.study_points,
            sections=lambda results: advice.trust_sections(results) + study_report.study_sections(results),
            sheets=lambda results: advice.sheets(results) | study_report.study_sheets(results),
            passage=study_report.study_passage,
            maps=figures.diagnostic_maps,
        )
    ),
    analyses=(null.NULL, rare_types.RARE_TYPES, stability.STABILITY, case_study.ZONES, case_study.COMPOSITION),
)
