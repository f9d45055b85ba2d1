# Lowers a whole chunk of kernels in one release of the GIL, which a lowering is too short to pay for alone.

cdef struct Job:
    Context context
    Arena* source
    NodeId root  # the source's KERNEL, and after the run the result's


cdef void make_room(vector[Job]* jobs, size_t count) noexcept nogil:
    jobs.reserve(count)


cdef int run_job(Job* job, Arena* workspace, vector[PassFunction]* functions) except -1 nogil:
    """The result takes no more memory than it fills: in a large batch, fresh pages are a good part of the time."""
    cdef Arena* result = job.context.arena
    job.context.arena = workspace
    job.root = run_functions(&job.context, job.source, job.root, functions)
    clone_arena(result, workspace, 0)
    return 0


cdef dict run_jobs(vector[Job]* jobs, vector[PassFunction]* functions):
    """Returns the refusals by position. Takes the GIL for a refusal, and now and then for Ctrl-C."""
    cdef size_t done = 0
    cdef Arena workspace
    cdef int64_t poll_due = 0
    refusals = {}
    while done < jobs.size():
        check_stop()
        try:
            with nogil:
                while done < jobs.size():
                    poll_for_stop(&poll_due)
                    guarded(run_job, &jobs[0][done], &workspace, functions)
                    done += 1
        except Error as refusal:
            refusals[done] = refusal.with_traceback(None)
            done += 1
    return refusals


cdef object publish(Job* job, Reports reports, target, type result_type):
    try:
        return publish_lowered(result_type, reports, job.root, <str>job.context.file, target)
    except Error as refusal:
        return refusal.with_traceback(None)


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
    guarded(make_room, &jobs, <size_t>len(kernels))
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
