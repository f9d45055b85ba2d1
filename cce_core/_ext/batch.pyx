"""Lowers a whole chunk of kernels in one release of the GIL, which a lowering is too short to pay for alone."""

from cce_core._ext.guard cimport guarded
from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.views cimport Kernel, Owner, publish_kernel
from cce_core._ext.jobs cimport collect_functions, context_for, run_functions
from cce_core._ext.lower.reports cimport Reports
from cce_core._ext.machine cimport MachineData
from cce_core._ext.pipeline cimport Context, PassFunction

from cce_core.errors import Error

cdef struct Job:
    Context context
    Arena* source
    NodeId root  # the source's KERNEL, and after the run the result's


cdef dict run_jobs(vector[Job]* jobs, vector[PassFunction]* functions):
    """Returns the refusals by position. Only a refusal takes the GIL on the way."""
    cdef size_t done = 0
    cdef Job* job
    refusals = {}
    while done < jobs.size():
        try:
            with nogil:
                while done < jobs.size():
                    job = &jobs[0][done]
                    job.root = guarded(run_functions, &job.context, job.source, job.root, functions)
                    done += 1
        except Error as refusal:
            refusals[done] = refusal.with_traceback(None)
            done += 1
    return refusals


cdef object publish(Job* job, Reports reports, target, type result_type):
    try:
        lowered = publish_kernel(result_type, reports.owner, job.root, <str>job.context.file)
    except Error as refusal:
        return refusal.with_traceback(None)
    lowered.target, lowered._reports = target, reports
    return lowered


def lower_chunk(tuple kernels not None, passes, target, type result_type not None):
    """For each kernel its lowering, as `lower` makes it, or the Error that it raised."""
    cdef MachineData machine = <MachineData?>target._machine
    cdef vector[PassFunction] functions
    cdef vector[Job] jobs
    cdef size_t index
    cdef Kernel kernel
    cdef Reports reports
    cdef list kept = []  # each holds the Owner of its result
    collect_functions(passes, &functions)
    for given in kernels:
        kernel, reports = <Kernel?>given, Reports.__new__(Reports)
        kept.append(reports)
        jobs.push_back(
            Job(context_for(kernel, Owner.__new__(Owner), machine, reports), &kernel.owner.arena, kernel.root)
        )
    refusals = run_jobs(&jobs, &functions)
    return [
        refusals[index] if index in refusals else publish(&jobs[index], kept[index], target, result_type)
        for index in range(jobs.size())
    ]
