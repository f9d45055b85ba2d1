"""The pass that emits instructions: it walks the kernel, finds each perfect nest, and keeps what lies around them."""

from libc.string cimport memset, strcmp

from cce_core._ext.arith.analysis cimport learn, learn_let, learn_loop, mark, rewind
from cce_core._ext.ir.arena cimport (
    USES_CALL, USES_CUBE_SCOPE, USES_LOAD, Node, NodeId, at, count_of, dtype_of, int_value, item, make_binary,
    make_block, mentions, name_of, op_of, source_line, with_slots,
)
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport DType, Scope, byte_width
from cce_core._ext.ir.functions cimport Fn, is_instruction
from cce_core._ext.ir.ops cimport Attr, LoopKind, Op
from cce_core._ext.lower.calls cimport expand, expand_store, number, refuse_unknown
from cce_core._ext.lower.dependence cimport any_order
from cce_core._ext.lower.extremes cimport emit_extreme_row, emit_extreme_update, is_extreme_update, track_positions
from cce_core._ext.lower.geometry cimport MAX_LOOPS
from cce_core._ext.lower.masks cimport constant_mask
from cce_core._ext.lower.nests cimport Nest, gather
from cce_core._ext.lower.reports cimport Report
from cce_core._ext.lower.scalar cimport scalar_form
from cce_core._ext.lower.sizes cimport (
    ALWAYS, NEVER, UNBOUNDED, Condition, Size, at_least, both, condition_of, fixed, guess, size_of, times, upper_bound,
)
from cce_core._ext.lower.state cimport Emitter, Mask, Tally, note
from cce_core._ext.lower.statements cimport emit_nest
from cce_core._ext.lower.stream cimport begin_else, begin_for, begin_if, end, put, set_mask, take_block, when
from cce_core._ext.lower.survey cimport survey
from cce_core._ext.pipeline cimport Context, builtin_pass, refuse

cdef enum:
    EVERY_CORE = 2147483647  # as a thread_extent: as many as the parameter blockDim says

cdef cppclass Walk:
    Nest nest
    vector[NodeId] loops  # of the nest at hand, outermost first
    NodeId parameters
    bint one_core
    const char* why_one_core
    NodeId shared_store  # the statement to which that applies
    bint atomic  # whether the tag before this nest asks for atomic add
    Mask own_mask  # what the kernel's own vector instructions expect


cdef NodeId scalar_value(Emitter* em, NodeId value) except -1 nogil:
    return scalar_form(em, NULL, expand(em, value)) if at(em.arena, value).uses & USES_CALL else value


cdef void begin_source_loop(Emitter* em, NodeId loop) noexcept nogil:
    cdef Node node = at(em.arena, loop)[0]
    begin_for(em, node.a, node.b, node.c, node.mode)


cdef bint is_rectangular(Emitter* em, const NodeId* loops, int count, NodeId written) noexcept nogil:
    cdef Node* loop
    cdef int inner, outer
    for inner in range(count):
        loop = at(em.arena, loops[inner])
        if (at(em.arena, loop.b).uses | at(em.arena, loop.c).uses) & USES_LOAD:
            if mentions(em.arena, loop.b, written) or mentions(em.arena, loop.c, written):
                return False
        for outer in range(inner if at(em.arena, loop.b).uses | at(em.arena, loop.c).uses else 0):
            if mentions(em.arena, loop.b, at(em.arena, loops[outer]).a):
                return False
            if mentions(em.arena, loop.c, at(em.arena, loops[outer]).a):
                return False
    return True


cdef Condition runs(Emitter* em, const NodeId* loops, int count) noexcept nogil:
    cdef Condition holds = ALWAYS
    cdef int index
    for index in range(count):
        holds = both(em, holds, at_least(em, size_of(em, at(em.arena, loops[index]).c), 1))
    return holds


cdef int keep_outer_loop(
    Emitter* em, Walk* walk, const NodeId* loops, int count, NodeId store, const char* why
) except -1 nogil:
    begin_source_loop(em, loops[0])
    lower_nest(em, walk, loops + 1, count - 1, store)
    end(em)
    if count == 1:
        em.tally.report.reason = why
        em.tally.scalar_loops += 1
    return 0


cdef int lower_extreme_nest(Emitter* em, Walk* walk, const NodeId* loops, int count, NodeId store) except -1 nogil:
    cdef bint done = False
    em.absorbed = -1
    if count == 0:
        return emit_extreme_update(em, store)
    if count > 1 or not is_rectangular(em, loops, count, at(em.arena, store).a):
        return keep_outer_loop(em, walk, loops, count, store, b"the loop's range is not fixed")
    if when(em, runs(em, loops, 1)):
        done = emit_extreme_row(em, loops[0], store)
        if not done:
            keep_outer_loop(em, walk, loops, count, store, b"only long float16 rows are searched with vectors")
        end(em)
    return 0


cdef int lower_nest(Emitter* em, Walk* walk, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """Lower an expanded store in its loops, keeping as few of them as it can."""
    cdef const char* why = b"an index is not affine in the loop"
    cdef Condition free = NEVER
    if is_extreme_update(em, store):
        return lower_extreme_nest(em, walk, loops, count, store)
    if count > MAX_LOOPS or not is_rectangular(em, loops, count, at(em.arena, store).a):
        return keep_outer_loop(em, walk, loops, count, store, b"the loop's range depends on what it stores")
    if not when(em, runs(em, loops, count)):
        return 0
    cdef Node node = at(em.arena, store)[0]
    if not count and at(em.arena, node.b).uses & USES_CALL:
        store = with_slots(em.arena, store, node.a, scalar_form(em, NULL, node.b), node.c, 0)
    if gather(em, &walk.nest, loops, count, store):
        free, why = any_order(em, &walk.nest), b"each trip depends on an earlier one"
    if begin_if(em, free):
        em.absorbed, walk.nest.atomic = count if node.a == at(em.arena, em.statement).a else -1, walk.atomic
        emit_nest(em, &walk.nest)
    if begin_else(em):
        keep_outer_loop(em, walk, loops, count, store, why)
    end(em)
    end(em)
    return 0


cdef int restart_positions(Emitter* em, Walk* walk, NodeId store) except -1 nogil:
    """A plain store to a buffer that fargmax updates starts the count again."""
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId reset, zero = number(em, DType.INT32, 0)
    cdef int which
    for which in range(2):
        reset = note(em, node.a).updates if which else note(em, node.a).positions
        reset = with_slots(em.arena, store, reset, node.b, zero, 0)
        lower_nest(em, walk, walk.loops.data(), <int>walk.loops.size(), reset)
    return 0


cdef int lower_store(Emitter* em, Walk* walk, NodeId statement) except -1 nogil:
    cdef Tally before = em.tally
    cdef Report* report = &em.tally.report
    memset(report, 0, sizeof(Report))
    report.statement, report.pattern, report.exact = statement, b"nothing", True
    em.statement, em.line = statement, source_line(em.arena, statement)
    if at(em.arena, statement).uses & USES_CUBE_SCOPE:
        refuse(em.context, statement, b"the cube path is not supported", b"", b"")
    cdef NodeId store = expand_store(em, statement)
    if note(em, at(em.arena, store).a).positions and not is_extreme_update(em, store):
        restart_positions(em, walk, store)
    lower_nest(em, walk, walk.loops.data(), <int>walk.loops.size(), store)
    if em.tally.overflowed:
        refuse(em.context, statement, b"an offset or a size does not fit 32 bits: split the buffer", b"", b"")
    if em.handwritten and em.tally.settings != before.settings:
        if not walk.own_mask.high:
            refuse(em.context, statement, b"the kernel's own mask is not known here: set it again first", b"", b"")
        set_mask(em, walk.own_mask)
    if em.tally.one_core and not walk.why_one_core:
        walk.why_one_core, walk.shared_store = em.tally.one_core, statement
    if walk.one_core and statement == walk.shared_store:
        report.reason = walk.why_one_core
    report.scalar = em.tally.scalar_loops > before.scalar_loops
    report.cycles = em.tally.cycles - before.cycles
    if em.context.reports:
        (<vector[Report]*>em.context.reports).push_back(report[0])
    return 0


cdef inline bint is_remark(Emitter* em, NodeId statement) noexcept nogil:
    cdef Node* node = at(em.arena, statement)
    return node.op == Op.ATTR and node.mode <= Attr.EMIT_INSN


cdef inline void read_tag(Emitter* em, Walk* walk, NodeId remark) noexcept nogil:
    if at(em.arena, remark).mode == Attr.EMIT_INSN:
        walk.atomic = strcmp(name_of(em.arena, remark), b"dma_atomic_add") == 0


cdef NodeId only_statement(Emitter* em, Walk* walk, NodeId block) noexcept nogil:
    """The one statement of a block that does anything; absent if there are more, or none."""
    cdef NodeId statement, found = 0
    cdef int index
    for index in range(count_of(em.arena, block)):
        statement = item(em.arena, block, index)
        if is_remark(em, statement):
            read_tag(em, walk, statement)
        elif found:
            return 0
        else:
            found = statement
    return only_statement(em, walk, at(em.arena, found).b) if op_of(em.arena, found) == Op.PRODUCE else found


cdef int lower_loop(Emitter* em, Walk* walk, NodeId loop) except -1 nogil:
    cdef NodeId inner = loop
    cdef Node node
    walk.loops.clear()
    while op_of(em.arena, inner) == Op.FOR:
        node = at(em.arena, inner)[0]
        if (at(em.arena, node.b).uses | at(em.arena, node.c).uses) & USES_CALL:
            break
        walk.loops.push_back(inner)
        inner = only_statement(em, walk, node.d)
    if op_of(em.arena, inner) == Op.STORE:
        return lower_store(em, walk, inner)
    node = at(em.arena, loop)[0]
    node.b = scalar_value(em, node.b)
    begin_for(em, node.a, node.b, scalar_value(em, node.c), node.mode)
    lower_body(em, walk, node.d)
    end(em)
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


cdef int lower_branch(Emitter* em, Walk* walk, Node* node) except -1 nogil:
    cdef NodeId test = scalar_value(em, node.a)
    if begin_if(em, test if at(em.arena, test).uses & USES_LOAD else condition_of(em, test)):
        lower_body(em, walk, node.b)
    if node.c and begin_else(em):
        lower_body(em, walk, node.c)
    end(em)
    return 0


cdef int lower_allocation(Emitter* em, NodeId statement, Node* node) except -1 nogil:
    cdef Size size = fixed(byte_width(dtype_of(em.arena, node.a)))
    cdef int index
    if at(em.arena, node.a).mode == Scope.GM:
        refuse(em.context, statement, b"a kernel cannot allocate GM: make the buffer an argument", b"", b"")
    for index in range(count_of(em.arena, node.b)):
        size = times(em, size, size_of(em, item(em.arena, node.b, index)))
        size.value = min(size.value, <long long>UNBOUNDED)
    if at(em.arena, node.a).mode == Scope.UB:
        em.live_bytes += upper_bound(em, size)
    put(em, statement)
    return track_positions(em, statement) if note(em, node.a).tracked else 0


cdef int lower_call(Emitter* em, Walk* walk, NodeId statement, NodeId call) except -1 nogil:
    cdef Node node = at(em.arena, call)[0]
    if node.op == Op.CALL and node.mode == Fn.UNKNOWN:
        refuse_unknown(em, node.b)
    if node.op != Op.CALL or not is_instruction(node.mode):
        return 0
    if node.mode == Fn.SET_VECTOR_MASK and count_of(em.arena, node.a) == 2:
        walk.own_mask = Mask(item(em.arena, node.a, 0), item(em.arena, node.a, 1))
        set_mask(em, walk.own_mask)
    else:
        put(em, statement)
    return 0


cdef NodeId core_count(Emitter* em, Walk* walk, NodeId extent) noexcept nogil:
    cdef int index
    if op_of(em.arena, extent) == Op.INT and int_value(em.arena, extent) == EVERY_CORE:
        for index in range(count_of(em.arena, walk.parameters)):
            if strcmp(name_of(em.arena, item(em.arena, walk.parameters, index)), b"blockDim") == 0:
                return item(em.arena, walk.parameters, index)
    return extent


cdef int lower_items(Emitter* em, Walk* walk, NodeId block, int first) except -1 nogil:
    cdef NodeId statement
    cdef Node node
    cdef int index
    for index in range(first, count_of(em.arena, block)):
        statement = item(em.arena, block, index)
        if is_remark(em, statement):
            read_tag(em, walk, statement)
            continue
        node = at(em.arena, statement)[0]
        if node.op != Op.BLOCK:
            em.statement, em.line = statement, source_line(em.arena, statement)
        if node.op == Op.CORES and walk.one_core:
            begin_for(em, node.a, number(em, DType.INT32, 0), core_count(em, walk, node.b), LoopKind.SERIAL)
            lower_items(em, walk, block, index + 1)
            end(em)
            break
        lower_item(em, walk, statement, &node)
        walk.atomic = False
    return 0


cdef int lower_item(Emitter* em, Walk* walk, NodeId statement, Node* node) except -1 nogil:
    if node.op == Op.FOR:
        return lower_loop(em, walk, statement)
    if node.op == Op.STORE:
        walk.loops.clear()
        return lower_store(em, walk, statement)
    if node.op == Op.ALLOCATE:
        return lower_allocation(em, statement, node)
    if node.op == Op.PRODUCE or node.op == Op.BLOCK:
        return lower_items(em, walk, node.b if node.op == Op.PRODUCE else statement, 0)
    if node.op == Op.BRANCH:
        return lower_branch(em, walk, node)
    if node.op == Op.EVALUATE:
        return lower_call(em, walk, statement, node.a)
    if node.op == Op.LET:
        node.b = scalar_value(em, node.b)
        learn_let(em.facts, node.a, node.b)
    elif node.op == Op.ASSERT or node.op == Op.ASSUME:
        node.a = scalar_value(em, node.a)
        learn(em.facts, node.a, True)
    elif node.op == Op.CORES:
        learn_loop(em.facts, node.a, number(em, DType.INT32, 0), core_count(em, walk, node.b))
        em.weight *= max(guess(em, size_of(em, core_count(em, walk, node.b))), 0)
    elif node.op != Op.ATTR or node.mode != Attr.MULTI_CORE_DEPTH:
        refuse(em.context, statement, b"this kind of statement must be expanded before it is emitted", b"", b"")
    put(em, with_slots(em.arena, statement, node.a, node.b, node.c, node.d))
    return 0


cdef void assume_not_negative(Emitter* em, NodeId dimension) noexcept nogil:
    """A parameter that is a factor of an argument's dimension is a size."""
    cdef Node node = at(em.arena, dimension)[0]
    if node.op == Op.MUL:
        assume_not_negative(em, node.a)
        assume_not_negative(em, node.b)
    elif node.op == Op.VAR:
        learn(em.facts, make_binary(em.arena, Op.GE, dimension, number(em, node.dtype, 0)), True)


cdef NodeId emit_body(Context* context, Walk* walk, Node* kernel) except -1 nogil:
    cdef size_t facts = mark(context.facts)
    cdef NodeId body, dimensions
    cdef int argument, index
    cdef Emitter em
    start_emitter(&em, context)
    survey(&em, kernel.d)
    if walk.one_core:
        em.core = 0
    em.tally.mask = constant_mask(&em, -1, -1)
    walk.own_mask, walk.atomic = em.tally.mask, False
    if context.reports:
        (<vector[Report]*>context.reports).clear()
        (<vector[Report]*>context.reports).reserve(em.sites.size())
    for argument in range(count_of(em.arena, kernel.b) if count_of(em.arena, kernel.c) else 0):
        dimensions = at(em.arena, item(em.arena, kernel.b, argument)).b
        for index in range(count_of(em.arena, dimensions)):
            assume_not_negative(&em, item(em.arena, dimensions, index))
    lower_items(&em, walk, kernel.d, 0)
    rewind(context.facts, facts)
    body = take_block(&em, 0)
    return body if body else make_block(em.arena, NULL, 0)


cdef void start_emitter(Emitter* em, Context* context) noexcept nogil:
    em.context, em.arena, em.facts, em.machine = context, context.arena, context.facts, context.machine
    memset(&em.tally, 0, sizeof(Tally))
    em.weight, em.trials, em.core, em.live_bytes, em.scratch_count, em.loop_count = 1, 0, 0, 0, 0, 0
    em.core_in_lets = em.handwritten = em.sets_masks = False
    em.stream.reserve(64)
    em.frames.reserve(16)


cdef NodeId emit_instructions(Context* context, NodeId root) except -1 nogil:
    cdef Node kernel = at(context.arena, root)[0]
    cdef Walk walk
    walk.parameters, walk.one_core = kernel.c, False
    walk.why_one_core = NULL
    walk.nest.operands.reserve(4)
    cdef NodeId body = emit_body(context, &walk, &kernel)
    if walk.why_one_core:
        walk.one_core = True
        body = emit_body(context, &walk, &kernel)
    return with_slots(context.arena, root, kernel.a, kernel.b, kernel.c, body)


emit = builtin_pass("emit", emit_instructions)
