# Works out the floor of one candidate after another, in a microsecond or two each, without the GIL.

cdef cppclass PhaseFloors:
    Search whole
    Search parted
    Dataflow cut  # into parts
    bint takes_parts
    Levels levels
    bint has_products

cdef cppclass Floors:
    Account account
    vector[PhaseFloors] phases
    uint64_t whole_rows
    bint on_cubes
    bint is_unknown  # some extent is not known, or may be 0
    const int64_t* candidates
    Floor* found
    size_t count
    size_t words  # in each


cdef int bind_parameters(Outline* outline, Floors* floors, const int64_t* values) except -1 nogil:
    cdef Setting setting = Setting(values, 0, False)
    cdef PhaseFloors* each
    cdef Dataflow* flow
    cdef size_t index
    cdef int axis
    floors.phases.clear()
    floors.phases.resize(outline.phases.size())
    floors.is_unknown = False
    size_ledgers(&floors.account, values)
    for index in range(outline.phases.size()):
        each, flow = &floors.phases[index], flow_for(outline, &outline.phases[index], 1, NULL)
        open_search(outline, &each.whole, flow, &setting, 1)
        for axis in range(<int>flow.axes.size()):
            floors.is_unknown |= each.whole.forecaster.extents[axis] == 1 and constant_extent(flow, axis) != 1
        if floors.on_cubes:
            each.has_products = find_levels(&each.levels, flow, each.whole.forecaster.extents, False)
            each.has_products &= not each.levels.flow.declined
        elif flow_for(outline, &outline.phases[index], 2, &each.cut) == &each.cut:
            each.takes_parts = True
            open_search(outline, &each.parted, &each.cut, &setting, 1)
    return 0


cdef inline Search* search_for(PhaseFloors* phase, int parts) noexcept nogil:
    return &phase.parted if parts > 1 and phase.takes_parts else &phase.whole


cdef void add_vector_phases(Outline* outline, Floors* floors, const Knobs* knobs) noexcept nogil:
    cdef Account* account = &floors.account
    cdef Schedule schedule
    cdef Search* search
    cdef size_t index
    for index in range(outline.phases.size()):
        search = search_for(&floors.phases[index], knobs.parts)
        follow_knobs(outline, &outline.phases[index], knobs, &schedule)
        if not take_up(search, &schedule, account.double_buffer):
            account.floor.room = INFINITY
            return
        count_cores(account, &search.forecaster)
    for index in range(outline.phases.size()):
        add_plan(account, &search_for(&floors.phases[index], knobs.parts).forecaster)


cdef void add_cube_phases(Outline* outline, Floors* floors, const Knobs* knobs) noexcept nogil:
    cdef const Machine* machine = outline.context.machine
    cdef Machine fewer = with_cores(machine, floors.account.budget)
    cdef Schedule schedule
    cdef Levels* levels
    cdef size_t index
    outline.context.machine = &fewer
    for index in range(outline.phases.size()):
        levels = &floors.phases[index].levels
        levels.given = &schedule
        follow_knobs(outline, &outline.phases[index], knobs, &schedule)
        if floors.phases[index].has_products and size_levels(levels):
            add_levels(&floors.account, levels, outline.phases.size() == 1)
    outline.context.machine = machine


cdef int finding_floors(Outline* outline, void* argument) except -1 nogil:
    cdef Floors* floors = <Floors*>argument
    cdef const int64_t* candidate = floors.candidates
    cdef size_t _, value_bytes = (candidate + floors.words - values_in(outline, candidate)) * sizeof(int64_t)
    cdef Floor* found = floors.found
    cdef Knobs knobs
    floors.account.outline = outline
    learn_assertions(outline)
    for _ in range(floors.count):
        if found == floors.found or memcmp(
            values_in(outline, candidate), values_in(outline, candidate - floors.words), value_bytes
        ):
            bind_parameters(outline, floors, values_in(outline, candidate))
        knobs = knobs_in(candidate, floors.whole_rows)
        open_account(&floors.account, candidate)
        if not floors.is_unknown:
            if floors.on_cubes:
                add_cube_phases(outline, floors, &knobs)
            else:
                add_vector_phases(outline, floors, &knobs)
            close_account(&floors.account)
        found[0], found, candidate = floors.account.floor, found + 1, candidate + floors.words
    return 0


def find_floors(
    Nests nests not None, uint64_t whole_rows, MachineData machine not None, bint on_cubes,
    const int64_t[:, ::1] candidates not None, double[:, ::1] found not None,
):
    """Fill a row for each candidate, of which there is at least one. Neighbours should share their parameters."""
    cdef Draft draft = nests.draft()
    cdef Floors floors
    draft.context.machine = &machine.machine
    floors.whole_rows, floors.on_cubes, floors.found = whole_rows, on_cubes, <Floor*>&found[0, 0]
    floors.candidates, floors.count, floors.words = &candidates[0, 0], candidates.shape[0], candidates.shape[1]
    draft.run(finding_floors, &floors)
