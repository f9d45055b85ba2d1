# Names each index expression that a kernel repeats, or that divides in a loop which does not change it.
#
# Only exact integers are named: a let keeps those exact, but would not wrap data as its use does.

cdef enum:
    LARGEST_NAMED = 2000  # nodes

cdef struct Position:  # of a statement. They are numbered from 1 in program order
    NodeId statement
    int parent  # the statement whose block holds it; 0 if none
    int block  # a number that only those of one block share
    int first_name  # of those that are defined just before it; 0 ends the list

cdef struct Common:  # one value of an expression
    NodeId expression
    NodeId variable  # once it is named
    NodeId role  # where it is first met: the buffer that it helps to index, or the variable that starts at it
    NodeId name  # of a let that has it as its value
    int origin  # the position that declares the latest of its variables
    int first
    int last
    int count
    int next

cdef cppclass Naming:
    Arena* arena
    vector[Position] positions
    vector[Common] commons
    vector[int] origins  # by variable: the position that declares it
    vector[uint8_t] loaded  # by variable: whether it may hold data
    vector[NodeId] aliases  # by variable: the one that was made for its value, and stands for it
    vector[NodeId] items
    Memo found  # a Common, by expression and origin
    NodeId kernel
    int position
    int blocks
    bint has_large_values  # which are left as they are, and so need every let


cdef inline bint is_exact_argument(const Node* call, int position) noexcept nogil:
    """An event id is too, but reads best as it is."""
    if not is_instruction(call.mode) or is_scalar_move(call.mode) or is_signal(call.mode):
        return False
    return position != row_of(call.mode).scalar


cdef inline bint is_exact_within(Arena* arena, const Node* node, int slot, bint exact, bint has_data) noexcept nogil:
    """Whether an operand is exact, as `widen_indices` will have it. `has_data` matters only for a comparison."""
    if node.op == Op.LOAD or node.op == Op.POINTER:
        return True
    if is_comparison(node.op) and dtype_of(arena, node.left) == DType.INT32:
        return not has_data
    return exact and not (node.op == Op.SELECT and slot == 0)


cdef inline bint holds_value(Arena* arena, Node* statement, int slot) noexcept nogil:
    """Whether it is an expression that the C evaluates, other than a buffer's address."""
    if statement.op == Op.ATTR or statement.op == Op.CORES or statement.op == Op.ALLOCATE:
        return False
    return Op.BUFFER < op_of(arena, slots(statement)[slot]) < Op.BLOCK


cdef inline bint is_exact_slot(Node* statement, int slot) noexcept nogil:
    """A let's value is too, if it is an int32 with no data in it."""
    return statement.op == Op.FOR or (statement.op == Op.STORE and slot == 1)


cdef NodeId uncast(Arena* arena, NodeId value) noexcept nogil:
    """Without the cast that widens an int32."""
    cdef Node* node = at(arena, value)
    if node.op == Op.CAST and node.dtype == DType.INT64 and dtype_of(arena, node.operand) == DType.INT32:
        return node.operand
    return value


cdef NodeId end_of(Arena* arena, const Node* loop) noexcept nogil:
    """`end`, if the extent of a FOR is `end - start`; else 0."""
    cdef Node* extent = at(arena, loop.extent if loop.op == Op.FOR else 0)
    if extent.op == Op.SUB and uncast(arena, extent.right) == uncast(arena, loop.start):
        return extent.left
    return 0


cdef int origin_of(Naming* naming, NodeId value) noexcept nogil:
    """-1 if it has data in it."""
    cdef Node* node = at(naming.arena, value)
    cdef int index, part, origin = 0
    if node.op == Op.VAR:
        return -1 if naming.loaded[value] else naming.origins[value]
    if node.op == Op.LOAD or node.op == Op.CALL or is_float(node.dtype):
        return -1
    for index in range(child_slots(node.op) if node.op > Op.BUFFER else 0):
        part = origin_of(naming, slots(node)[index])
        if part < 0:
            return -1
        origin = max(origin, part)
    return origin


cdef inline uint64_t key_of(Naming* naming, NodeId value, bint exact) noexcept nogil:
    """0 for what cannot be named."""
    cdef Node* node = at(naming.arena, value)
    if not exact or node.dtype != DType.INT32 or not is_binary(node.op) or may_fault(naming.arena, value):
        return 0
    cdef int origin = origin_of(naming, value)
    return <uint64_t>origin << 32 | value if origin >= 0 and node.uses & USES_VARIABLES else 0


cdef inline bint keeps_exact(Naming* naming, NodeId value, int slot, bint exact) noexcept nogil:
    cdef Node* node = at(naming.arena, value)
    return is_exact_within(naming.arena, node, slot, exact, is_comparison(node.op) and origin_of(naming, value) < 0)


cdef inline bint is_free_of_data(Naming* naming, NodeId value) noexcept nogil:
    return tree_size(naming.arena, value) <= LARGEST_NAMED and origin_of(naming, value) >= 0


cdef inline bint starts_exact(Naming* naming, Node* statement, int slot) noexcept nogil:
    if statement.op == Op.LET:
        return dtype_of(naming.arena, statement.b) == DType.INT32 and is_free_of_data(naming, statement.definition)
    return is_exact_slot(statement, slot)


cdef void count_value(Naming* naming, NodeId value, bint exact, NodeId role, int uses) noexcept nogil:
    """The parts of an expression that was met before are evaluated with it, and so count no more."""
    cdef Node node = at(naming.arena, value)[0]
    cdef Common* common
    cdef int index
    naming.has_large_values |= tree_size(naming.arena, value) > LARGEST_NAMED
    if node.op <= Op.BUFFER or tree_size(naming.arena, value) > LARGEST_NAMED:
        return
    if node.op == Op.CALL:
        for index in range(count_of(naming.arena, node.arguments)):
            count_value(naming, item(naming.arena, node.arguments, index), is_exact_argument(&node, index), 0, uses)
        return
    cdef uint64_t key = key_of(naming, value, exact)
    cdef int number = recall(&naming.found, key) if key else 0
    cdef bint is_place = node.op == Op.LOAD or node.op == Op.POINTER
    for index in range(2 if is_place else child_slots(node.op)):
        count_value(
            naming, slots(&node)[index], keeps_exact(naming, value, index, exact),
            node.buffer if is_place else role if op_of(naming.arena, role) == Op.BUFFER else 0,
            0 if number else min(uses, 1),
        )
    if key and not number:
        number = <int>naming.commons.size()
        naming.commons.push_back(Common(value, 0, role, 0, key >> 32, naming.position, 0, 0, 0))
        remember(&naming.found, key, number)
    if key:
        common = &naming.commons[number]
        common.last, common.count = naming.position, common.count + uses


cdef void note_origin(Naming* naming, Node* statement, int position) noexcept nogil:
    if statement.op == Op.FOR or statement.op == Op.LET or statement.op == Op.CORES:
        naming.loaded[statement.variable] = statement.op == Op.LET and not is_free_of_data(naming, statement.b)
        naming.origins[statement.variable], naming.aliases[statement.variable] = position, 0


cdef void count_slot(Naming* naming, Node* statement, int slot) noexcept nogil:
    cdef NodeId value = slots(statement)[slot], end = end_of(naming.arena, statement)
    cdef bint exact = starts_exact(naming, statement, slot)
    if statement.op == Op.FOR:  # C evaluates its end again and again
        count_value(
            naming, end if end and slot == 2 else value, exact, statement.variable if slot == 1 else 0,
            1 if end and slot == 1 else 2,
        )
        return
    count_value(naming, value, exact, statement.buffer if statement.op == Op.STORE else 0, 1)
    cdef uint64_t key = key_of(naming, value, exact) if statement.op == Op.LET else 0
    if key:
        naming.commons[recall(&naming.found, key)].name = at(naming.arena, statement.variable).name


cdef void count_block(Naming* naming, NodeId block, int parent) noexcept nogil:
    cdef Arena* arena = naming.arena
    cdef int index, slot, position, number = naming.blocks
    cdef Node node
    naming.blocks += 1
    for index in range(count_of(arena, block)):
        node = at(arena, item(arena, block, index))[0]
        naming.position = position = <int>naming.positions.size()
        naming.positions.push_back(Position(item(arena, block, index), parent, number, 0))
        for slot in range(child_slots(node.op)):
            if holds_value(arena, &node, slot):
                count_slot(naming, &node, slot)
        note_origin(naming, &node, position)
        for slot in range(child_slots(node.op)):
            if op_of(arena, slots(&node)[slot]) == Op.BLOCK:
                count_block(naming, slots(&node)[slot], position)


cdef bint is_slow(Arena* arena, NodeId value) noexcept nogil:
    """Whether it has more than sums and products."""
    cdef Node* node = at(arena, value)
    if Op.ADD <= node.op <= Op.MUL:
        return is_slow(arena, node.left) or is_slow(arena, node.right)
    return node.op > Op.MUL and node.op != Op.CAST


cdef bint in_reach(Naming* naming, int first, int last) noexcept nogil:
    """Whether what is declared just before one position is visible at a later one."""
    while last > first and naming.positions[last].block != naming.positions[first].block:
        last = naming.positions[last].parent
    return last >= first


cdef NodeId name_for(Arena* arena, const Common* common) noexcept nogil:
    cdef int op = op_of(arena, common.expression)
    cdef const char* noun = b"offset" if common.role else b"length" if op == Op.MUL else b"rest"
    cdef char text[80]
    if common.name:
        return common.name
    if op_of(arena, common.role) == Op.VAR:
        snprintf(text, sizeof(text), b"%.40s_first", name_of(arena, common.role))
        noun = text
    elif op == Op.ADD and not common.role:
        noun = b"position"
    elif op == Op.MIN or op == Op.MAX:
        noun = b"count"
    elif op == Op.DIV or op == Op.FLOORDIV:
        noun = b"quotient"
    return make_string(arena, noun, strlen(noun))


cdef void choose_name(Naming* naming, int number) noexcept nogil:
    """It is defined where all its uses see it, and outside the loops that do not change it."""
    cdef Arena* arena = naming.arena
    cdef Common* common = &naming.commons[number]
    cdef int outer, home = common.first
    cdef bint slow = is_slow(arena, common.expression), hoisted = False
    while not in_reach(naming, home, common.last):
        home = naming.positions[home].parent
    outer = naming.positions[home].parent
    while outer > common.origin:
        if op_of(arena, naming.positions[outer].statement) == Op.FOR:
            home, hoisted = outer, True
        outer = naming.positions[outer].parent
    if common.count > 1:
        if not slow and tree_size(arena, common.expression) <= 3 and common.count < 3:
            return
    elif not (slow and hoisted and op_of(arena, common.expression) > Op.MUL):
        return
    cdef Node* first = at(arena, naming.positions[home].statement)
    if first.op == Op.LET and first.definition == common.expression:
        common.variable = first.variable
        return
    common.variable = fresh_var(arena, name_for(arena, common), DType.INT32)
    common.next, naming.positions[home].first_name = naming.positions[home].first_name, number


cdef NodeId with_names(Naming* naming, NodeId value, bint exact, NodeId defined) noexcept nogil:
    """`defined` is the variable whose definition this is, if any."""
    cdef Arena* arena = naming.arena
    cdef Node node = at(arena, value)[0]
    cdef size_t start = naming.items.size()
    cdef NodeId part
    cdef int index
    if node.op <= Op.BUFFER or tree_size(arena, value) > LARGEST_NAMED:
        return naming.aliases[value] or value if node.op == Op.VAR else value
    if node.op == Op.CALL:
        for index in range(count_of(arena, node.arguments)):
            part = with_names(naming, item(arena, node.arguments, index), is_exact_argument(&node, index), 0)
            naming.items.push_back(part)
        return with_slots(arena, value, list_of_tail(arena, &naming.items, start), node.b, node.c, node.d)
    cdef uint64_t key = key_of(naming, value, exact)
    part = naming.commons[recall(&naming.found, key)].variable if key else 0
    if part and part != defined:
        return part
    for index in range(2 if node.op == Op.LOAD or node.op == Op.POINTER else child_slots(node.op)):
        slots(&node)[index] = with_names(naming, slots(&node)[index], keeps_exact(naming, value, index, exact), 0)
    return add_node(arena, node)


cdef NodeId name_block(Naming* naming, NodeId block) noexcept nogil:
    cdef Arena* arena = naming.arena
    cdef size_t start = naming.items.size()
    cdef NodeId statement, value
    cdef Common common
    cdef Node node, old
    cdef int index, slot, number
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        node = old = at(arena, statement)[0]
        naming.position += 1
        number = naming.positions[naming.position].first_name
        while number:
            common = naming.commons[number]
            value = with_names(naming, common.expression, True, common.variable)
            value = make_statement(arena, Op.LET, source_line(arena, statement), common.variable, value, 0, 0)
            naming.items.push_back(value)
            number = common.next
        for slot in range(child_slots(node.op)):
            if holds_value(arena, &old, slot):
                slots(&node)[slot] = with_names(
                    naming, slots(&old)[slot], starts_exact(naming, &old, slot), old.a if old.op == Op.LET else 0
                )
        if old.op == Op.ALLOCATE:
            node.address = with_names(naming, old.address, False, 0)
        elif end_of(arena, &old) and dtype_of(arena, old.start) == dtype_of(arena, old.extent):
            value = with_names(naming, end_of(arena, &old), True, 0)
            node.extent = make_binary(arena, Op.SUB, value, node.start)
        note_origin(naming, &old, naming.position)
        if old.op == Op.LET and node.definition > naming.kernel and op_of(arena, node.definition) == Op.VAR:
            if not naming.has_large_values:
                naming.aliases[old.variable] = node.definition
                continue
        for slot in range(child_slots(node.op)):
            if op_of(arena, slots(&old)[slot]) == Op.BLOCK:
                slots(&node)[slot] = name_block(naming, slots(&old)[slot])
        naming.items.push_back(with_slots(arena, statement, node.a, node.b, node.c, node.d))
    return block_of_tail(arena, &naming.items, start)


cdef NodeId name_common_indices(Arena* arena, NodeId kernel) noexcept nogil:
    cdef Node node = at(arena, kernel)[0]
    cdef Naming naming
    cdef int number
    naming.arena, naming.kernel, naming.blocks, naming.has_large_values = arena, kernel, 1, False
    naming.positions.resize(1)
    naming.commons.resize(1)
    naming.origins.resize(kernel)
    naming.loaded.resize(kernel)
    naming.aliases.resize(kernel)
    reset_memo(&naming.found)
    count_block(&naming, node.body, 0)
    for number in range(<int>naming.commons.size() - 1, 0, -1):  # so that each list has the parts before the whole
        choose_name(&naming, number)
    naming.position = 0
    return with_slots(arena, kernel, node.name, node.buffers, node.parameters, name_block(&naming, node.body))
