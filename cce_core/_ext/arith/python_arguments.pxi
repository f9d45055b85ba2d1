# Checks what Python passes to the arithmetic functions, and reads it into a form that needs no GIL.

# Without the empty statement, GCC finds that a function which only prefetches has no effect, and drops its calls.
cdef extern from * nogil:
    """
    static inline void prefetch_lines(const void* start, int count) {
    #pragma GCC unroll 16
        for (int line = 0; line < count; ++line) __builtin_prefetch((const void*)(uintptr_t(start) + 64 * line));
        asm volatile("");
    }
    """
    void prefetch_lines(const void* start, int count)  # it never faults, so the lines may pass the end of the memory

cdef extern from "Python.h":
    ctypedef struct TypeOrder "PyTypeObject":
        PyObject* tp_mro
    ctypedef struct DictParts "PyDictObject":
        void* ma_keys
    Py_ssize_t Py_REFCNT(PyObject* target)
    Py_ssize_t PyDict_GET_SIZE(object mapping)
    bint PyLong_CheckExact(PyObject* target)
    bint is_plain_ascii "PyUnicode_IS_COMPACT_ASCII"(object text)
    void* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    const char* utf8_or_null "PyUnicode_AsUTF8AndSize"(object text, Py_ssize_t* length)

cdef enum:
    MAX_KEPT_NODES = 512
    MAX_KEPT_SYMBOLS = 1024

cdef struct Symbol:  # a variable as the caller gave it, with its bounds if it has any
    PyObject* given  # a reference of the request's own, to a str or a Var
    const char* name  # NULL for a Var
    Py_ssize_t length
    int64_t low
    int64_t high

cdef struct Symbols:  # a slice of the request's
    size_t first
    size_t count


@cython.final
@cython.no_gc
cdef class Request:
    """The working memory of one call. Between calls it is empty, and only its storage is kept."""

    cdef Analyzer state
    cdef Facts facts
    cdef vector[Symbol] symbols
    cdef vector[NodeId] nodes  # listed variables, and then the parts of a linear form
    cdef Owner owner  # for the result
    cdef Owner previous  # the result before this one is often still in use

    def __dealloc__(self):
        release_symbols(&self.symbols)


cdef Request idle_request = None


cdef inline void release_symbols(vector[Symbol]* symbols) noexcept:
    cdef PyObject* given
    while not symbols.empty():
        given = symbols.back().given
        symbols.pop_back()
        Py_XDECREF(given)


cdef inline Request take_request():
    """A call that overlaps another gets a new one. A call that fails does not hand its own back."""
    global idle_request
    cdef Request request = idle_request
    idle_request = None
    return request if request is not None else Request.__new__(Request)


cdef inline void hand_back(Request request) noexcept:
    global idle_request
    detach(&request.state)
    release_symbols(&request.symbols)
    if request.owner is not None and request.owner.arena.nodes.capacity() > MAX_KEPT_NODES:
        request.owner = None
    if is_worth_keeping(&request.state) and request.symbols.capacity() <= MAX_KEPT_SYMBOLS:
        idle_request = request


cdef inline bint is_unused(PyObject* owner) noexcept:
    return owner != <PyObject*>None and Py_REFCNT(owner) == 1


cdef inline Arena* result_arena(Request request) except NULL:
    """Make `request.owner` one that nothing views. If it is an old one, its storage need not be allocated."""
    if not is_unused(<PyObject*>request.owner):
        request.owner, request.previous = request.previous, request.owner
        if not is_unused(<PyObject*>request.owner):
            request.owner = Owner.__new__(Owner)
    return &request.owner.arena


cdef inline bint is_view(object tree) noexcept:
    """View is nearly always the last base before `object`, where `isinstance` would look last."""
    cdef PyObject* bases = (<TypeOrder*>Py_TYPE(tree)).tp_mro
    cdef Py_ssize_t count = PyTuple_GET_SIZE(<object>bases)
    return (count > 1 and PyTuple_GET_ITEM(<object>bases, count - 2) == <PyObject*>View) or isinstance(tree, View)


cdef inline void prefetch_arguments(object tree, object collection) noexcept:
    """Arguments are seldom in the cache, and each is a chain of pointers. This lets the chains' misses overlap."""
    if is_view(tree):
        prefetch_lines(<PyObject*>(<View>tree).owner, 3)
    if type(collection) is dict:
        prefetch_lines((<DictParts*>collection).ma_keys, 3)
    elif type(collection) is list:
        prefetch_lines(PySequence_Fast_ITEMS(collection), 1)


cdef inline Arena* arena_of(object tree) except NULL:
    """The arena of what should be a node."""
    if not is_view(tree):
        advice = ": parse it with parse_expr" if isinstance(tree, str) else ""
        raise Error(f"expected an expression, not {type(tree).__name__}{advice}")
    if (<View>tree).owner is None:
        (<View>tree).settle()
    return &(<View>tree).owner.arena


cdef str kind_of(Arena* arena, NodeId node):
    return "a statement" if is_statement(op_of(arena, node)) else dtype_name(dtype_of(arena, node)).decode()


cdef inline int require_integer(Arena* arena, NodeId node) except -1:
    if not is_integer(dtype_of(arena, node)):
        raise Error(f"a linear equation needs an integer expression, not {kind_of(arena, node)}")
    return 0


cdef inline int add_symbol(Request request, object variable, int64_t low, int64_t high) except -1:
    cdef const char* name = NULL
    cdef Py_ssize_t length = 0
    if not isinstance(variable, str):
        require_variable(variable)
    elif is_plain_ascii(variable):
        name, length = <const char*>PyUnicode_DATA(variable), PyUnicode_GET_LENGTH(variable)
    else:
        name = encoded_name(variable, &length)
    cdef Symbol* symbol = &request.symbols.emplace_back()
    symbol.given, symbol.name, symbol.length, symbol.low, symbol.high = <PyObject*>variable, name, length, low, high
    Py_INCREF(variable)
    return 0


cdef int require_variable(object variable) except -1:
    if not isinstance(variable, View) or op_of(arena_of(variable), (<View>variable).id) != Op.VAR:
        raise Error(f"expected a variable or its name, not {variable!r}")
    return 0


cdef const char* encoded_name(object name, Py_ssize_t* length) except NULL:
    cdef const char* text = utf8_or_null(name, length)
    if not text:
        PyErr_Clear()
        raise Error(f"the name {name!r} is not valid Unicode")
    return text


cdef inline int64_t end_of(PyObject* end, int64_t when_open) noexcept:
    """None or an int. An end beyond int64 counts as the nearest one within it."""
    cdef int overflow = 0
    if end == <PyObject*>None:
        return when_open
    cdef int64_t value = PyLong_AsLongLongAndOverflow(<object>end, &overflow)
    return value if not overflow else INT64_MAX if overflow > 0 else INT64_MIN


cdef inline bint is_plain_end(PyObject* end) noexcept:
    return (end == <PyObject*>None) | PyLong_CheckExact(end)


cdef inline PyObject** plain_ends(PyObject* pair) noexcept:
    """NULL unless it is a tuple or a list of two, each an int or None."""
    if type(<object>pair) is not tuple and type(<object>pair) is not list:
        return NULL
    if PySequence_Fast_GET_SIZE(<object>pair) != 2:
        return NULL
    cdef PyObject** ends = PySequence_Fast_ITEMS(<object>pair)
    return ends if is_plain_end(ends[0]) & is_plain_end(ends[1]) else NULL


cdef int read_odd_bound(Request request, tuple entry) except -1:
    """One that needs converting, which may run any Python code, or that is at fault."""
    variable, pair = entry
    try:
        first, last = pair
        pair = None if first is None else int(as_integer(first)), None if last is None else int(as_integer(last))
    except (TypeError, ValueError):
        raise Error(f"the bounds of {variable} must be (low, high), integers or None, not {pair!r}") from None
    cdef PyObject** given = PySequence_Fast_ITEMS(pair)
    cdef Interval ends = Interval(end_of(given[0], INT64_MIN), end_of(given[1], INT64_MAX))
    if ends.low > ends.high:
        raise Error(f"the bounds of {variable} are empty: {pair[0]} is above {pair[1]}")
    return add_symbol(request, variable, ends.low, ends.high)


cdef dict as_dict(object bounds):
    if not isinstance(bounds, Mapping):
        raise Error(f"bounds must map variables to (low, high) pairs, and is a {type(bounds).__name__}")
    return dict(bounds)


cdef bint is_settled_variable(object variable) noexcept:
    if not is_view(variable) or (<View>variable).owner is None:
        return False
    return op_of(&(<View>variable).owner.arena, (<View>variable).id) == Op.VAR


cdef inline bint read_plain_bound(Request request, PyObject* variable, PyObject* pair) except -1:
    """False if it is not plain. No Python code runs, so the caller may borrow the two from their dict."""
    cdef PyObject** ends = plain_ends(pair)
    if not ends or not (type(<object>variable) is str or is_settled_variable(<object>variable)):
        return False
    if ends[0] == <PyObject*>None and ends[1] == <PyObject*>None:
        return True
    cdef int64_t low = end_of(ends[0], INT64_MIN), high = end_of(ends[1], INT64_MAX)
    if low > high or (type(<object>variable) is str and not is_plain_ascii(<object>variable)):
        return False
    add_symbol(request, <object>variable, low, high)
    return True


cdef int read_entries(Request request, object bounds) except -1:
    cdef Py_ssize_t position = 0, left = PyDict_GET_SIZE(bounds)
    cdef PyObject* variable
    cdef PyObject* pair
    while left and PyDict_Next(bounds, &position, &variable, &pair):
        left -= 1
        if not read_plain_bound(request, variable, pair):
            read_odd_bound(request, (<object>variable, <object>pair))
    return 0


cdef inline int read_bounds(Request request, object bounds, Symbols* read) except -1:
    read.first = request.symbols.size()
    if type(bounds) is dict:
        read_entries(request, bounds)
    elif bounds is not None:
        read_entries(request, as_dict(bounds))
    read.count = request.symbols.size() - read.first
    return 0


cdef list as_list(object variables):
    if isinstance(variables, (str, View)) or not isinstance(variables, Iterable):
        raise Error(f"variables must be a list, such as ['i', 'j'], not {variables!r}")
    return list(variables)


cdef int read_variables(Request request, object variables, Symbols* read) except -1:
    if type(variables) is not list:
        return read_variables(request, as_list(variables), read)
    read.first = request.symbols.size()
    for variable in <list>variables:
        add_symbol(request, variable, INT64_MIN, INT64_MAX)
    read.count = request.symbols.size() - read.first
    return 0
