# The pass that emits instructions: it walks the kernel, finds each perfect nest, and keeps what lies around them.

cdef cppclass Walk:
    Nest nest
    Cube* cube
    vector[NodeId] loops  # of the nest at hand, outermost first
    NodeId parameters
    NodeId core_count
    NodeId deciding_branch  # the branch that is the whole kernel, if all cores take it alike
    int guesses  # how many of the open loops and branches run an unknown number of times
    RunningTotal running  # the loop at hand, if it is one
    NodeId odd_store  # of the next nest, if it interleaves with the one at hand
    Mask own_mask  # what the kernel's own vector instructions expect

cdef cppclass WorkingMemory:
    Emitter emitter
    Walk walk

cdef Report NO_REPORT  # all zeros


cdef NodeId scalar_value(Emitter* em, Walk* walk, NodeId value) except -1 nogil:
    if at(em.arena, value).uses & USES_CUBE_SCOPE:
        evict(em, walk.cube, value, b"scalar code cannot read L1 or L0")
    return scalar_form(em, NULL, expand(em, value)) if needs_expanding(em, value) else value


cdef bint is_one_of_many(Emitter* em, Walk* walk) noexcept nogil:
    """Whether the store just lowered was a single element, inside a loop that has stayed."""
    cdef int axis
    for axis in range(<int>walk.loops.size()):
        if not equals(size_of(em, at(em.arena, walk.loops[axis]).extent), 1):
            return False
    return innermost_loop(em) != 0


cdef int lower_store(Emitter* em, Walk* walk, NodeId statement) except -1 nogil:
    cdef double cycles = em.tally.cycles
    cdef int settings = em.tally.settings, scalar_loops = em.tally.scalar_loops
    cdef const char* one_core = em.tally.one_core
    cdef Report* report = &em.tally.report
    report[0] = NO_REPORT
    report.statement, report.pattern, report.exact = statement, b"nothing", not walk.guesses
    em.statement, em.line = statement, source_line(em.arena, statement)
    if em.has_fixed_tiles and not em.context.frugal:
        em.room = free_bytes(em, note(em, statement).site, kept_bytes(em))
    cdef NodeId plain = lower_on_cube(em, walk.cube, &walk.nest, walk.loops.data(), <int>walk.loops.size(), statement)
    if walk.running.reader:
        lower_running_total(em, &walk.nest, walk.loops.data(), <int>walk.loops.size(), walk.running)
        walk.running.reader = 0
    elif walk.odd_store:
        lower_interleaved(em, &walk.nest, &walk.loops, statement, walk.odd_store)
        walk.odd_store = 0
    elif plain:
        lower_in_loops(em, &walk.nest, walk.loops.data(), <int>walk.loops.size(), plain)
    if em.handwritten and em.tally.settings != settings:
        if not walk.own_mask.high:
            refuse(em.context, statement, b"the kernel's own mask is not known here: set it again first", b"", b"")
        set_mask(em, walk.own_mask)
    if em.tally.one_core != one_core:
        report.reason = em.tally.one_core
    report.scalar = em.tally.scalar_loops > scalar_loops
    if not report.scalar and plain and not (em.avoids_waits and report.instruction) and is_one_of_many(em, walk):
        report.scalar, report.reason = True, b"the loops around it hold other statements, so each trip does one element"
    if not walk.cube.evictions.empty() and why_evicted(walk.cube, at(em.arena, statement).buffer):
        report.reason = why_evicted(walk.cube, at(em.arena, statement).buffer)
    report.cycles = em.tally.cycles - cycles
    if em.context.reports:
        (<vector[Report]*>em.context.reports).push_back(report[0])
    return 0


cdef inline bint is_remark(Emitter* em, NodeId statement) noexcept nogil:
    cdef Node* node = at(em.arena, statement)
    return node.op == Op.ATTR and node.mode <= Attr.EMIT_INSN


cdef inline void read_tag(Emitter* em, Walk* walk, NodeId remark) noexcept nogil:
    cdef int meaning
    if at(em.arena, remark).mode == Attr.EMIT_INSN:
        meaning = meaning_of(em.arena, remark)
        walk.nest.atomic, em.estimate = meaning == Tag.ATOMIC, 0
        if meaning == Tag.ESTIMATE:
            em.estimate = Fn.RSQRT if strstr(name_of(em.arena, remark), b"rsqrt") else Fn.REC
    elif walk.cube.summed.buffer and strstr(name_of(em.arena, remark), b"pragma_mad_out_axis_k"):
        walk.cube.summed.is_gradient = True


cdef int lower_sum(Emitter* em, Walk* walk, NodeId update) except -1 nogil:
    """A sum of products with the store that clears it, which is all that is left if there are no terms."""
    cdef NodeId clear = walk.cube.clearing.store
    if begin_if(em, walk.cube.clearing.sums):
        lower_store(em, walk, update)
    walk.cube.clearing.store = 0
    if begin_else(em):
        walk.loops.resize(walk.cube.clearing.depth)
        lower_store(em, walk, clear)
    end(em)
    return 0


cdef inline bint is_plain(Emitter* em, NodeId bound) noexcept nogil:
    return not needs_expanding(em, bound) and not at(em.arena, bound).uses & USES_CUBE_SCOPE


cdef int lower_loop(Emitter* em, Walk* walk, NodeId loop) except -1 nogil:
    cdef NodeId tag, inner = loop
    cdef Node node
    walk.loops.clear()
    while op_of(em.arena, inner) == Op.FOR:
        node = at(em.arena, inner)[0]
        if not is_plain(em, node.start) or not is_plain(em, node.extent):
            break
        walk.loops.push_back(inner)
        tag = 0
        inner = only_statement(em.arena, node.body, &tag)
        if inner and tag:
            read_tag(em, walk, tag)
    if op_of(em.arena, inner) == Op.STORE:
        return lower_store(em, walk, inner)
    if not inner and (at(em.arena, loop).uses & USES_CUBE_SCOPE or not walk.cube.evictions.empty()):
        inner = find_update(em, walk.cube, &walk.loops)
        if inner:
            return lower_sum(em, walk, inner)
    if not inner and 1 <= walk.loops.size() <= 2 and walk.cube.evictions.empty():
        if find_running_total(em, walk.loops.data(), <int>walk.loops.size(), &walk.running):
            return lower_store(em, walk, walk.running.update)
    node = at(em.arena, loop)[0]
    node.start = scalar_value(em, walk, node.start)
    cdef NodeId extent = scalar_value(em, walk, node.extent)
    cdef size_t position = em.stream.size()
    cdef Mask entry = em.tally.mask
    cdef bint is_outermost = not innermost_loop(em) and not at(em.arena, loop).uses & USES_CUBE_SCOPE
    em.in_tile_loop |= is_outermost
    begin_for(em, node.variable, node.start, extent, node.mode)
    cdef bint guessed = size_of(em, node.extent).expr != 0
    walk.guesses += guessed
    lower_body(em, walk, node.body)
    walk.guesses -= guessed
    end(em)
    if is_outermost:
        em.in_tile_loop = False
        if not em.tables.empty():
            make_kept_tables(em, position, entry)
    return 0


cdef int lower_body(Emitter* em, Walk* walk, NodeId block) except -1 nogil:
    """Lower the body of a loop or an arm, across which the kernel's own mask is known only if nothing sets it."""
    cdef long long live = em.live_bytes
    if em.sets_masks:
        walk.own_mask = Mask(0, 0)
    lower_items(em, walk, block, 0)
    if em.sets_masks:
        walk.own_mask = Mask(0, 0)
    em.live_bytes = live
    return 0


cdef int lower_arm(Emitter* em, Walk* walk, NodeId branch, NodeId arm) except -1 nogil:
    """Under the deciding branch only one arm runs, so one that needs a single core does not hold back the other."""
    cdef size_t position = em.stream.size()
    lower_body(em, walk, arm)
    if branch == walk.deciding_branch and em.tally.one_core:
        run_on_first_core(em, position, walk.core_count)
    return 0


cdef int lower_branch(Emitter* em, Walk* walk, NodeId branch, Node* node) except -1 nogil:
    cdef Condition condition = condition_of(em, scalar_value(em, walk, node.condition))
    walk.guesses += condition > 0
    if begin_if(em, condition):
        lower_arm(em, walk, branch, node.then)
    if node.otherwise and begin_else(em):
        lower_arm(em, walk, branch, node.otherwise)
    walk.guesses -= condition > 0
    end(em)
    return 0


cdef int lower_allocation(Emitter* em, Cube* cube, NodeId statement, Node* node) except -1 nogil:
    cdef long long size = byte_width(dtype_of(em.arena, node.buffer))
    cdef int index
    if dtype_of(em.arena, node.buffer) == DType.BFLOAT16:
        require_bfloat16(em)
    if at(em.arena, node.buffer).mode == Scope.GM and note(em, node.buffer).region:
        refuse(em.context, statement, b"all cores share a GM workspace: allocate it outside loops", b"", b"")
    for index in range(count_of(em.arena, node.extents)):
        size = min(
            size * max(upper_bound(em, size_of(em, item(em.arena, node.extents, index))), 0), <long long>UNBOUNDED
        )
    if at(em.arena, node.buffer).mode == Scope.UB:
        em.live_bytes += size
    put(em, statement)
    if is_cleared_first(cube, node.buffer):
        clear_allocation(em, node)
    if em.has_positions and note(em, node.buffer).tracked and at(em.arena, node.buffer).mode != Scope.GM:
        track_positions(em, statement)
    return 0


cdef int lower_call(Emitter* em, Walk* walk, NodeId statement, NodeId call) except -1 nogil:
    cdef Node node = at(em.arena, call)[0]
    if node.op == Op.CALL and expand_img2col(em, walk.cube, call):
        return 0
    if node.op == Op.CALL and node.mode == Fn.UNKNOWN:
        refuse_unknown(em, node.callee)
    if node.op != Op.CALL or not is_instruction(node.mode):
        return 0
    if node.mode == Fn.SET_VECTOR_MASK and count_of(em.arena, node.arguments) == 2:
        walk.own_mask = Mask(item(em.arena, node.arguments, 0), item(em.arena, node.arguments, 1))
        set_mask(em, walk.own_mask)
    else:
        put(em, statement)
    return 0


cdef int lower_on_cores(Emitter* em, Walk* walk, NodeId block, int index) except -1 nogil:
    cdef Node cores = at(em.arena, item(em.arena, block, index))[0]
    cdef size_t position = em.stream.size()
    walk.core_count = core_count(em, walk.parameters, cores.core_count)
    walk.deciding_branch = 0 if em.crosses_cores or em.has_halves else deciding_branch(em, block, index + 1)
    know_loop(em, cores.variable, number(em, DType.INT32, 0), walk.core_count)
    walk.guesses += size_of(em, walk.core_count).expr != 0
    em.weight *= max(guess(em, size_of(em, walk.core_count)), 0)
    if upper_bound(em, size_of(em, walk.core_count)) <= 1:
        em.core = 0
    put(em, item(em.arena, block, index))
    lower_items(em, walk, block, index + 1)
    if em.tally.one_core and (em.crosses_cores or em.has_halves):
        refuse(em.context, em.statement, b"cores that signal cannot take turns, yet this {}", em.tally.one_core, b"")
    if em.tally.one_core:
        em.stream[position] = 0
        run_in_turn(em, position, cores.variable, walk.core_count)
    return 0


cdef bint interleaves_with_next(Emitter* em, Walk* walk, NodeId block, int index) noexcept nogil:
    if not em.machine.copies_bytes or index + 1 == count_of(em.arena, block) or em.has_positions:
        return False
    if em.estimate or walk.cube.window or not walk.cube.evictions.empty():
        return False
    walk.odd_store = find_odd_store(em, item(em.arena, block, index), item(em.arena, block, index + 1), &walk.loops)
    return walk.odd_store != 0


cdef int lower_items(Emitter* em, Walk* walk, NodeId block, int first) except -1 nogil:
    cdef NodeId statement
    cdef Node node
    cdef int index, taken = -1
    for index in range(first, count_of(em.arena, block)):
        statement = item(em.arena, block, index)
        if index == taken:
            continue
        if is_remark(em, statement):
            read_tag(em, walk, statement)
            continue
        node = at(em.arena, statement)[0]
        if node.op != Op.BLOCK:
            em.statement, em.line = statement, source_line(em.arena, statement)
        if node.op == Op.CORES:
            return lower_on_cores(em, walk, block, index)
        if node.op == Op.ATTR and (node.mode == Attr.IM2COL or node.mode == Attr.LOAD3D):
            walk.cube.window, walk.cube.window_frames = statement, em.frames.size()
            continue
        if node.op == Op.FOR and interleaves_with_next(em, walk, block, index):
            lower_store(em, walk, item(em.arena, at(em.arena, walk.loops.back()).body, 0))
            taken = index + 1
        else:
            lower_item(em, walk, statement, &node)
        walk.nest.atomic, walk.cube.window, em.estimate = False, 0, 0
    return 0


cdef int lower_item(Emitter* em, Walk* walk, NodeId statement, Node* node) except -1 nogil:
    if node.op == Op.FOR:
        return lower_loop(em, walk, statement)
    if node.op == Op.STORE:
        walk.loops.clear()
        return lower_store(em, walk, statement)
    if node.op == Op.ALLOCATE:
        return lower_allocation(em, walk.cube, statement, node)
    if node.op == Op.PRODUCE or node.op == Op.BLOCK:
        return lower_items(em, walk, node.block if node.op == Op.PRODUCE else statement, 0)
    if node.op == Op.BRANCH:
        return lower_branch(em, walk, statement, node)
    if node.op == Op.EVALUATE:
        return lower_call(em, walk, statement, node.expression)
    if node.op == Op.LET:
        node.definition = scalar_value(em, walk, node.definition)
        know_let(em, node.variable, node.definition)
    elif node.op == Op.ASSERT or node.op == Op.ASSUME:
        node.condition = scalar_value(em, walk, node.condition)
        know_condition(em, node.condition, True)
    elif node.op != Op.ATTR or node.mode != Attr.MULTI_CORE_DEPTH:
        refuse(em.context, statement, b"this kind of statement must be expanded before it is emitted", b"", b"")
    put(em, with_slots(em.arena, statement, node.a, node.b, node.c, node.d))
    return 0


cdef void assume_not_negative(Emitter* em, NodeId dimension) noexcept nogil:
    """A parameter that is a factor of an argument's dimension is a size."""
    cdef Node node = at(em.arena, dimension)[0]
    if node.op == Op.MUL:
        assume_not_negative(em, node.left)
        assume_not_negative(em, node.right)
    elif node.op == Op.VAR:
        know_condition(em, make_binary(em.arena, Op.GE, dimension, number(em, node.dtype, 0)), True)


cdef int require_types(Emitter* em, NodeId symbols) except -1 nogil:
    cdef int index
    for index in range(count_of(em.arena, symbols)):
        em.statement = item(em.arena, symbols, index)
        if dtype_of(em.arena, em.statement) == DType.BFLOAT16:
            require_bfloat16(em)
    return 0


cdef void start_emitter(Emitter* em, Context* context) noexcept nogil:
    reset_ranges(em, context.arena)
    em.context, em.facts, em.machine = context, context.facts, context.machine
    memset(&em.tally, 0, sizeof(Tally))
    em.weight, em.trials, em.core, em.live_bytes, em.scratch_count, em.loop_count = 1, 0, 0, 0, 0, 0
    em.has_positions = em.core_in_lets = em.handwritten = em.sets_masks = em.has_instructions = False
    em.has_fixed_tiles = em.avoids_waits = em.has_halves = em.crosses_cores = False
    em.in_tile_loop, em.ceiling = False, INFINITY
    em.estimate = em.room = em.countings = 0
    memset(em.run_masks, 0, sizeof(em.run_masks))
    em.notes.clear()
    em.notes.resize(1)
    em.note_of.clear()
    em.stream.clear()
    em.frames.clear()
    em.regions.clear()
    em.sites.clear()
    em.lifetimes.clear()
    em.tables.clear()


cdef NodeId emit_kernel(Context* context, WorkingMemory* memory, Cube* cube, NodeId root) except -1 nogil:
    cdef Node kernel = at(context.arena, root)[0]
    cdef NodeId body, dimensions, first_emitted = <NodeId>context.arena.nodes.size()
    cdef int argument, index
    cdef Emitter* em = &memory.emitter
    cdef Walk* walk = &memory.walk
    start_emitter(em, context)
    require_types(em, kernel.buffers)
    require_types(em, kernel.parameters)
    start_cube(cube)
    walk.cube, walk.guesses, walk.running.reader, walk.odd_store = cube, 0, 0, 0
    survey(em, kernel.body)
    if em.has_fixed_tiles:
        survey_lifetimes(em)
        em.avoids_waits = supports(em.machine, Fn.VBRCB, DType.UINT32)
    em.tally.mask = constant_mask(em, -1, -1)
    walk.parameters, walk.deciding_branch, walk.own_mask, walk.nest.atomic = kernel.parameters, 0, em.tally.mask, False
    walk.nest.leaves.clear()
    walk.loops.clear()
    if context.reports:
        (<vector[Report]*>context.reports).reserve(em.sites.size())
    if count_of(em.arena, kernel.parameters):
        for argument in range(count_of(em.arena, kernel.buffers)):
            dimensions = at(em.arena, item(em.arena, kernel.buffers, argument)).shape
            for index in range(count_of(em.arena, dimensions)):
                assume_not_negative(em, item(em.arena, dimensions, index))
    lower_items(em, walk, kernel.body, 0)
    body = take_block(em, 0)
    if em.machine.cubes and kernel.uses & USES_CUBE_SCOPE and not (em.has_halves or em.has_instructions):
        keep_to_one_kind(em, cube, kernel.body, body)
    root = with_slots(
        em.arena, root, kernel.name, kernel.buffers, kernel.parameters, body if body else make_block(em.arena, NULL, 0)
    )
    root = stage_rereads(em.arena, root, em.machine.copies_bytes)
    if em.has_instructions:
        root = respect_handwritten(context, root, first_emitted, em.sets_masks)
    return widen_indices(em.arena, root, False) if at(em.arena, root).uses & USES_WIDE else root


cdef NodeId emit_instructions(Context* context, NodeId root) except -1 nogil:
    cdef Borrowed[WorkingMemory] borrowed
    cdef WorkingMemory* memory = borrowed.take()
    cdef Cube cube
    if context.machine.cubes:
        root = forward_results(context.arena, root)
    cdef NodeId lowered = emit_kernel(context, memory, &cube, root)
    while move_evicted(context, &cube, &root) or cube.is_stale:
        if context.reports:
            (<vector[Report]*>context.reports).clear()
        lowered = emit_kernel(context, memory, &cube, root)
    borrowed.keep_if(context.arena.nodes.size() <= SMALL_ARENA)
    return lowered


cdef extern from "cce_core/_ext/deep_stack.h" nogil:
    int on_deep_stack(...) except -1

cdef enum:
    SHALLOW_DEPTH = 64  # each level of an expression can take over 10 KiB of stack


cdef NodeId emit_at_any_depth(Context* context, NodeId root) except -1 nogil:
    if at(context.arena, root).depth <= SHALLOW_DEPTH:
        return emit_instructions(context, root)
    return on_deep_stack(emit_instructions, context, root)


emit = builtin_pass("emit", emit_at_any_depth)
