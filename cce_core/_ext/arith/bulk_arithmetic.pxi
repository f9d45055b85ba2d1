# Answers many questions in one release of the GIL: the arguments are read first, and the views are made last.

cdef enum:
    ITEMS_PER_ARENA = 64  # results share arenas, so one that is kept holds on to this many
    NODES_PER_POLL = 2000

cdef struct Item:
    Arena* source
    NodeId root
    Symbols variables
    Symbols bounds
    bint simplifying  # the parts of a linear form
    Arena* results
    size_t first_answer  # there are none if the expression is not linear
    size_t answer_count


@cython.final
cdef class Batch:
    cdef Request request
    cdef Arena work
    cdef vector[Item] items
    cdef vector[NodeId] answers  # in the item's `results`. An absent one is the expression itself
    cdef size_t position  # of the item in hand
    cdef bint is_linear
    cdef tuple expressions
    cdef list owners  # of the results
    cdef list copies  # owners of the expressions that had to be taken out of a large arena


cdef tuple as_items(str role, object given, Py_ssize_t count):
    if isinstance(given, (str, View, Mapping)) or not isinstance(given, Iterable):
        raise Error(f"{role} must be a list, and is a {type(given).__name__}")
    cdef tuple items = tuple(given)
    if count >= 0 and len(items) != count:
        raise Error(f"there are {count} expressions, but {role} has {len(items)} items")
    return items


cdef int add_item(Batch batch, object expression) except -1:
    cdef Arena* source = arena_of(expression)
    cdef NodeId root = (<View>expression).id
    cdef Owner owner
    if batch.is_linear:
        require_integer(source, root)
    elif is_statement(op_of(source, root)):
        raise Error("expected an expression, not a statement")
    if not is_quick_to_load(source, root):
        owner = Owner.__new__(Owner)
        batch.copies.append(owner)
        source, root = &owner.arena, load(&owner.arena, <View>expression)
    if batch.items.size() % ITEMS_PER_ARENA == 0:
        batch.owners.append(Owner.__new__(Owner))
    cdef Item* added = &batch.items.emplace_back()
    added.source, added.root, added.results = source, root, &(<Owner>batch.owners[len(batch.owners) - 1]).arena
    return 0


cdef inline void read_ahead(Batch batch, object collections) noexcept:
    """Fetch each link of the later items' chains of pointers once the link before it has arrived."""
    cdef PyObject** expressions = PySequence_Fast_ITEMS(batch.expressions) + batch.position
    if batch.position + 4 >= <size_t>len(batch.expressions):
        return
    collection = (<tuple>collections)[batch.position + 4] if type(collections) is tuple else None
    prefetch_arguments(<object>expressions[4], collection)
    if is_view(<object>expressions[2]) and (<View>expressions[2]).owner is not None:
        prefetch_lines(at(&(<View>expressions[2]).owner.arena, (<View>expressions[2]).id), 1)


cdef int read_items(Batch batch, object variables, object bounds, Symbols* shared) except -1:
    """`variables` and `bounds` are tuples with an entry for each item. Otherwise `shared` has them, in that order."""
    cdef Item* item
    batch.items.reserve(len(batch.expressions))
    batch.answers.reserve(len(batch.expressions))
    batch.request.symbols.reserve(2 * len(batch.expressions))
    for expression in batch.expressions:
        batch.position = batch.items.size()
        read_ahead(batch, variables if type(variables) is tuple else bounds)
        add_item(batch, expression)
        item = &batch.items.back()
        item.variables, item.bounds, item.simplifying = shared[0], shared[1], bounds is not None
        if type(variables) is tuple:
            read_variables(batch.request, (<tuple>variables)[batch.position], &item.variables)
        if type(bounds) is tuple:
            read_bounds(batch.request, (<tuple>bounds)[batch.position], &item.bounds)
            item.simplifying = (<tuple>bounds)[batch.position] is not None
    return 0


cdef int answer(Batch batch, Request request, Item* item) except -1 nogil:
    cdef NodeId result, root = load_quickly(&batch.work, item.source, item.root)
    cdef size_t index, count = item.variables.count
    item.first_answer = batch.answers.size()
    if not batch.is_linear:
        open_request(request, &batch.work, root, item.bounds)
        result = simplify_fully(begin(&request.state), root)
        batch.answers.push_back(0 if result == root else copy_expression(item.results, &batch.work, result))
    elif find_linear_form(request, &batch.work, root, item.variables, item.bounds, item.simplifying):
        for index in range(count, 2 * count + 1):
            result = request.nodes[index]
            batch.answers.push_back(copy_expression(item.results, &batch.work, result) if result > 0 else result)
    item.answer_count = batch.answers.size() - item.first_answer
    detach(&request.state)
    return 0


cdef int answer_all(Batch batch, Request request) except -1 nogil:
    cdef size_t position, nodes = 0
    cdef int64_t poll_due = 0
    for position in range(batch.items.size()):
        batch.position = position
        if position % ITEMS_PER_ARENA == 0:
            reset_arena(batch.items[position].results, 4 * min(batch.items.size() - position, <size_t>ITEMS_PER_ARENA))
        if position + 2 < batch.items.size():
            prefetch_lines(batch.items[position + 2].source, 2)
            prefetch_arena(batch.items[position + 1].source)
        answer(batch, request, &batch.items[position])
        nodes += batch.work.nodes.size()
        if nodes > NODES_PER_POLL:
            nodes = 0
            poll_for_stop(&poll_due)
    return 0


cdef object published(Batch batch, size_t position):
    cdef Item* item = &batch.items[position]
    cdef const NodeId* answers = batch.answers.data() + item.first_answer
    cdef Owner owner = <Owner>batch.owners[position // ITEMS_PER_ARENA]
    if batch.is_linear:
        return views_of(owner, answers, item.answer_count) if item.answer_count else None
    return view(owner, answers[0]) if answers[0] else batch.expressions[position]


cdef list run_batch(tuple expressions, object variables, object bounds):
    """`variables` is None to simplify, a list for all the items, or a tuple with a list for each."""
    cdef Batch batch = Batch.__new__(Batch)
    cdef Request request = take_request()
    cdef Symbols[2] shared = [Symbols(0, 0), Symbols(0, 0)]
    cdef size_t position
    batch.request, batch.expressions, batch.owners, batch.copies = request, expressions, [], []
    batch.is_linear = variables is not None
    if type(variables) is list:
        guarded(read_variables, <void*>request, <void*>variables, &shared[0])
    if isinstance(bounds, Mapping):
        guarded(read_bounds, <void*>request, <void*>bounds, &shared[1])
    elif bounds is not None:
        bounds = as_items("bounds", bounds, len(expressions))
    try:
        guarded(read_items, <void*>batch, <void*>variables, <void*>bounds, &shared[0])
        with nogil:
            guarded(answer_all, <void*>batch, <void*>request)
    except Error as fault:
        fault.args, fault.index = (f"item {batch.position}: {fault}",), batch.position
        raise
    hand_back(request)
    return [published(batch, position) for position in range(batch.items.size())]


def simplify_many(expressions, bounds=None):
    """A list of what `simplify` gives for each expression. The work is done without the GIL.

    `bounds` is one mapping for all, or a list with a mapping or None for each. An error has the item's `index`.
    """
    return run_batch(as_items("expressions", expressions, -1), None, bounds)


def detect_linear_equations(expressions, variables, bounds=None):
    """A list of what `detect_linear_equation` gives for each expression. The work is done without the GIL.

    `variables` is one list for all, or a list with a list for each. `bounds` and errors are as for `simplify_many`.
    """
    cdef tuple items = as_items("expressions", expressions, -1)
    cdef list listed = as_list(variables)
    if listed and not isinstance(listed[0], (str, View)):
        return run_batch(items, as_items("variables", listed, len(items)), bounds)
    return run_batch(items, listed, bounds)
