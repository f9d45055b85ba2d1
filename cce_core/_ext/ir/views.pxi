# Python objects over arenas. The nodes that one of them can reach never change, though the arena may grow.

cdef extern from "Python.h":
    ctypedef struct Allocator "PyTypeObject":
        object (*tp_new)(Allocator*, object, void*)

cdef extern from "cce_core/_ext/spare_nodes.h":
    ctypedef void (*Emptying)(PyObject*) noexcept
    void recycle_instances(type cls, type base, Emptying empty)
    bint has_spare_node(Allocator* cls)
    object take_spare_node(Allocator* cls)

cdef enum:
    UNDER_WAY = -1
    # Passes walk a statement as a tree, and shared subtrees can make that far larger than its arena.
    MAX_WRITTEN_NODES = 1 << 26

# Views of the int32 constants from 0 up, for results to share, as Python shares its small ints.
SHARED_INTEGERS = [None] * 1025

cdef list CLASSES = [View] * (Op.MODULE + 1)
cdef tuple NO_ARGUMENTS = ()
cdef object PUBLISHED = object()
cdef str NO_FILE = "<python>"
cdef str FROM_PICKLE = "<pickle>"


cdef class Owner:
    """Keeps an arena alive for as long as any view of it."""


cdef class View:
    """One node. One that was made in Python is a draft until it is first needed in an arena.

    Either way it has a header (op, dtype, mode, lanes, line) and parts: its slots, with a str for a STRING, a tuple
    for a LIST, None for nothing and a number for a raw slot. A constant's part is its value; a block's are its items.
    """

    cdef int settle(self) except -1:
        """Make `owner` and `id` valid, and check the types of a draft."""
        return 0 if self.owner is not None else settle_in_own_arena(self, NO_FILE)

    def _define(self, int op, int dtype, int mode, int lanes, int line, tuple parts not None):
        if self.owner is not None or self.draft is not None:
            raise Error("a node cannot be changed: use replace()")
        self.draft = (op, dtype, mode, lanes, line), parts

    @property
    def _header(self):
        if self.owner is None:
            return draft_of(self)[0]
        cdef Node* node = at(&self.owner.arena, self.id)
        return node.op, node.dtype, node.mode, node.lanes, node.info if node.op > Op.BLOCK else 0

    @property
    def _parts(self):
        return draft_of(self)[1] if self.owner is None else parts_of(self.owner, self.id)

    def same_as(self, other):
        """Structural equality, but for source lines. A symbol that both trees declare needs only the same name."""
        if not isinstance(other, View):
            return False
        self.settle()
        (<View>other).settle()
        return guarded(same_tree, &self.owner.arena, self.id, &(<View>other).owner.arena, (<View>other).id) != 0

    def __eq__(self, other):
        return self.same_as(other) if isinstance(other, View) else NotImplemented

    def __hash__(self):
        self.settle()
        return <Py_ssize_t>(hash_tree(&self.owner.arena, self.id) >> 2)

    def __reduce__(self):
        self.settle()
        return load_node, (guarded_object(flatten, &self.owner.arena, self.id),)

    def __str__(self):
        self.settle()
        return to_text(&self.owner.arena, self.id)

    def __repr__(self):
        try:
            self.settle()
            return f"<{type(self).__name__} {headline(&self.owner.arena, self.id)}>"
        except Error as fault:
            return f"<faulty {type(self).__name__}: {fault}>"


cdef class Kernel:
    """A kernel: its arguments, parameters and body. `str(kernel)` parses back.

    `Kernel(name, args, params, body, file=...)` makes one from nodes, and checks it.
    """

    def __cinit__(self, *fields, file=NO_FILE, **named):
        # Not __init__, which can be skipped: compiled code relies on every Kernel having a tree.
        if fields and fields[0] is PUBLISHED:
            return
        cdef View function
        try:
            function = CLASSES[Op.KERNEL](*fields, **named)
        except TypeError:
            raise Error("a kernel needs a name, args, params and a body") from None
        self.file = str(file)
        settle_in_own_arena(function, self.file)
        self.owner = function.owner
        self.root = guarded(checked_scopes, &function.owner.arena, function.id, <void*>self.file)

    @property
    def name(self):
        return name_of(&self.owner.arena, self.root).decode()

    @property
    def function(self):
        """The kernel as a node."""
        return view(self.owner, self.root)

    @property
    def args(self):
        return part_of(self.owner, at(&self.owner.arena, self.root).buffers)

    @property
    def params(self):
        return part_of(self.owner, at(&self.owner.arena, self.root).parameters)

    @property
    def body(self):
        return part_of(self.owner, at(&self.owner.arena, self.root).body)

    def replace(self, **changes):
        """A plain Kernel with another name, args, params or body."""
        fields = {"name": self.name, "args": self.args, "params": self.params, "body": self.body, "file": self.file}
        return Kernel(**(fields | changes))

    def __eq__(self, other):
        return self.function == (<Kernel>other).function if isinstance(other, Kernel) else NotImplemented

    def __hash__(self):
        return hash(self.function)

    def __reduce__(self):
        flat = guarded_object(flatten, &self.owner.arena, self.root)
        return load_kernel, (type(self), flat, self.file), self.__getstate__()

    def __str__(self):
        return to_text(&self.owner.arena, self.root)

    def __repr__(self):
        return f"<{type(self).__name__} {self.name}>"


def register_class(int op, type cls not None):
    """Say which subclass of View stands for a kind of node."""
    if not issubclass(cls, View) or not 0 <= op <= Op.MODULE:
        raise TypeError("expected a kind of node and a subclass of View")
    CLASSES[op] = cls
    recycle_instances(cls, View, empty_view)
    if op == Op.INT:
        guarded(share_integers, <void*>SHARED_INTEGERS)


cdef void empty_view(PyObject* node) noexcept:
    """Drop every reference that View declares."""
    (<View>node).owner = None
    (<View>node).draft = None


cdef int share_integers(list views) except -1:
    cdef Owner owner = Owner.__new__(Owner)
    cdef int value
    reset_arena(&owner.arena, len(views))
    for value in range(len(views)):
        views[value] = view(owner, make_int(&owner.arena, DType.INT32, value))
    return 0


cdef View view(Owner owner, NodeId node):
    cdef Allocator* cls = <Allocator*><void*>CLASSES[op_of(&owner.arena, node)]
    cdef View result = <View>(take_spare_node(cls) if has_spare_node(cls) else cls.tp_new(cls, NO_ARGUMENTS, NULL))
    result.owner, result.id = owner, node
    return result


cdef Kernel publish_kernel(type cls, Owner owner, NodeId root, str file):
    """Wrap a finished KERNEL node in `cls`, which is Kernel or a subclass."""
    limit_depth(&owner.arena, root, file)
    cdef Kernel kernel = cls.__new__(cls, PUBLISHED)
    kernel.owner, kernel.root, kernel.file = owner, root, file
    return kernel


cdef object statement_error(type cls, str cause, Arena* arena, NodeId statement, str file):
    """An instance of `cls`, a StatementError, that names the statement and its place."""
    return cls.at(cause, file, source_line(arena, statement), headline(arena, statement))


# From an arena to Python


cdef object part_of(Owner owner, NodeId node):
    cdef Arena* arena = &owner.arena
    if not node:
        return None
    if op_of(arena, node) == Op.STRING:
        return text_of(arena, node)[:count_of(arena, node)].decode()
    return parts_of(owner, node) if op_of(arena, node) == Op.LIST else view(owner, node)


cdef tuple parts_of(Owner owner, NodeId node):
    cdef Arena* arena = &owner.arena
    cdef int index, op = op_of(arena, node)
    if op == Op.INT and at(arena, node).dtype == DType.UINT64:
        return (<uint64_t>int_value(arena, node),)
    if op == Op.INT:
        return (int_value(arena, node),)
    if op == Op.FLOAT:
        return (float_value(arena, node),)
    parts = [part_of(owner, child(arena, node, index)) for index in range(child_count(arena, node))]
    if op == Op.VAR or op == Op.BUFFER or op == Op.CALL:
        parts.append(slots(at(arena, node))[child_slots(op)])
    return tuple(parts)


# From Python to an arena


cdef tuple draft_of(View node):
    if node.draft is None:
        raise Error("this node was never initialised")
    return <tuple>node.draft


cdef NodeId add_draft(Arena* arena, tuple draft, const NodeId* children, int count) except -1:
    cdef Node node = new_node(0, 0, 0, 0, 0, 0, 0, 0, 0)
    cdef tuple parts = draft[1]
    cdef uint64_t bits
    cdef double value
    cdef int index
    node.op, node.dtype, node.mode, node.lanes, node.info = <tuple>draft[0]
    if node.op == Op.BLOCK:
        return make_block(arena, children, count)
    if node.op == Op.INT and parts:
        bits = <uint64_t>parts[0] if node.dtype == DType.UINT64 else <uint64_t><int64_t>parts[0]
        memcpy(&node.a, &bits, 8)
    elif node.op == Op.FLOAT and parts:
        value = round_literal(node.dtype, parts[0])
        memcpy(&node.a, &value, 8)
    elif not Op.LIST < node.op <= Op.MODULE or len(parts) > 4:
        raise Error("this is not a kind of node")
    else:
        for index in range(len(parts)):
            slots(&node)[index] = children[index] if index < count else <NodeId>parts[index]
    return add_node(arena, node)


cdef tuple children_of(object part):
    """The parts of a draft or a tuple that are nodes."""
    if type(part) is tuple:
        return <tuple>part
    header, parts = draft_of(<View>part)
    return parts if header[0] == Op.BLOCK else parts[:child_slots(header[0])]


cdef NodeId place_leaf(Arena* arena, object part, Memo* placed) except -2:
    """The id of a part that needs no walk over Python objects, or UNDER_WAY."""
    cdef NodeId known
    if part is None:
        return 0
    if isinstance(part, str):
        text = (<str>str(part)).encode(errors="replace")
        return make_string(arena, text, len(text))
    if type(part) is not tuple:
        if not isinstance(part, View):
            raise Error(f"a node cannot hold {type(part).__name__}")
        if (<View>part).owner is not None:
            if &(<View>part).owner.arena == arena:
                return (<View>part).id
            return copy_shared(arena, &(<View>part).owner.arena, (<View>part).id, placed)
    known = recall(placed, <uintptr_t><void*>part)
    if known == UNDER_WAY:
        raise Error("a node cannot hold itself")
    return known if known else UNDER_WAY


cdef NodeId place(Arena* arena, View root) except -1:
    """Add a tree of drafts and views, unchecked. Each is added once, however often it is shared."""
    cdef Memo placed
    cdef vector[NodeId] made
    cdef vector[size_t] starts  # for each entry of `path`, where in `made` its children begin
    cdef list path = []
    cdef tuple children
    cdef NodeId node
    cdef size_t start
    cdef object part = root
    reset_memo(&placed)
    while True:
        node = place_leaf(arena, part, &placed)
        if node == UNDER_WAY:
            remember(&placed, <uintptr_t><void*>part, UNDER_WAY)
            path.append((part, children_of(part)))
            starts.push_back(made.size())
        else:
            made.push_back(node)
        while path:
            part, children = <tuple>path[len(path) - 1]
            start = starts.back()
            if made.size() - start < <size_t>len(children):
                part = children[made.size() - start]
                break
            if type(part) is tuple:
                node = make_list(arena, made.data() + start, len(children))
            else:
                node = add_draft(arena, draft_of(<View>part), made.data() + start, len(children))
            remember(&placed, <uintptr_t><void*>part, node)
            made.resize(start)
            made.push_back(node)
            starts.pop_back()
            path.pop()
        else:
            return made.back()


cdef NodeId adopt(Arena* arena, View tree) except -1:
    """The id of `tree` in `arena`, into which it is copied if it lives elsewhere. A draft's types are checked."""
    cdef NodeId first = <NodeId>arena.nodes.size(), root = place(arena, tree)
    if tree.owner is None:
        check_nodes(arena, first, NO_FILE)
    return root


cdef NodeId start_with(Arena* arena, View tree, str file) except -1:
    """Fill a new arena with a tree, and check its types."""
    reset_arena(arena, 16)
    cdef NodeId root = place(arena, tree)
    check_untrusted(arena, root, file)
    return root


cdef int settle_in_own_arena(View tree, str file) except -1:
    cdef Owner owner = Owner.__new__(Owner)
    cdef NodeId root = guarded(start_with, &owner.arena, <void*>tree, <void*>file)
    tree.owner, tree.id, tree.draft = owner, root, None
    return 0


# Checking


cdef str kind_name(Arena* arena, NodeId node):
    return CLASSES[op_of(arena, node)].__name__ if op_of(arena, node) != Op.STRING else "string"


cdef str described(Arena* arena, NodeId node):
    """A well-formed node's kind, with its text unless it is a statement, and the types of its operands."""
    cdef NodeId operand
    cdef int index
    types = []
    for index in range(child_count(arena, node)):
        operand = child(arena, node, index)
        if is_number(arena, operand) or op_of(arena, operand) == Op.BUFFER:
            lanes = at(arena, operand).lanes
            types.append(dtype_name(at(arena, operand).dtype).decode() + (f"x{lanes}" if lanes > 1 else ""))
    text = "" if is_statement(op_of(arena, node)) else " " + headline(arena, node)[:160]
    return kind_name(arena, node) + text + (f" of {', '.join(types)}" if types else "")


cdef int raise_fault(Arena* arena, Fault fault, str file) except -1:
    if not fault.cause:
        return 0
    cause = f"{described(arena, fault.node)}: {fault.cause.decode()}"
    if fault.statement:
        raise statement_error(CheckError, cause, arena, fault.statement, file)
    raise CheckError(cause, file=file, line=0, statement="")


cdef int check_nodes(Arena* arena, NodeId first, str file) except -1:
    cdef Fault fault = find_malformed(arena, first)
    if fault.cause:
        cause = f"{kind_name(arena, fault.node)}: {fault.cause.decode()}"
        line = source_line(arena, fault.statement) if op_of(arena, fault.statement) > Op.BLOCK else 0
        raise CheckError.at(cause, file, line, "") if line else CheckError(cause, file=file, line=0, statement="")
    return raise_fault(arena, find_ill_typed(arena, first), file)


cdef int limit_depth(Arena* arena, NodeId root, str file) except -1:
    if at(arena, root).depth > MAX_DEPTH:
        raise LimitError(f"{file}: statements and expressions nest more than {<int>MAX_DEPTH} deep")
    return 0


cdef int check_untrusted(Arena* arena, NodeId root, str file) except -1:
    limit_size(arena, root, file)
    return check_nodes(arena, 1, file)


cdef int limit_size(Arena* arena, NodeId root, str file) except -1:
    if is_statement(op_of(arena, root)) and is_larger_than(arena, root, MAX_WRITTEN_NODES):
        raise LimitError(f"{file}: written out, this has more than 2**26 nodes; name what it repeats with Let")
    return 0


cdef NodeId checked_scopes(Arena* arena, NodeId root, str file) except -1:
    """A KERNEL or MODULE whose scopes are right. A kernel that declares a symbol twice comes back marked so."""
    cdef bint redeclares = False
    cdef Node node = arena.nodes[root]
    limit_depth(arena, root, file)
    raise_fault(arena, find_out_of_scope(arena, root, &redeclares), file)
    node.mode = REDECLARES
    return add_node(arena, node) if redeclares and node.op == Op.KERNEL else root


def check_tree(View tree not None, str file not None):
    """Check every type, and in a function or a module every scope too."""
    cdef Arena arena
    cdef NodeId root = guarded(start_with, &arena, <void*>tree, <void*>file)
    if op_of(&arena, root) == Op.KERNEL or op_of(&arena, root) == Op.MODULE:
        guarded(checked_scopes, &arena, root, <void*>file)


# Pickling


def load_node(state):
    cdef Owner owner = Owner.__new__(Owner)
    cdef NodeId root = guarded(unflatten, &owner.arena, <void*>state)
    if CLASSES[op_of(&owner.arena, root)] is View:
        raise Error("this pickle is damaged")
    guarded(check_untrusted, &owner.arena, root, <void*>FROM_PICKLE)
    return view(owner, root)


def load_kernel(cls, state, file):
    cdef View function = load_node(state)
    cdef Arena* arena = &function.owner.arena
    is_kernel = isinstance(cls, type) and issubclass(cls, Kernel) and op_of(arena, function.id) == Op.KERNEL
    if not is_kernel or type(file) is not str:
        raise Error("this pickle is damaged")
    return publish_kernel(cls, function.owner, guarded(checked_scopes, arena, function.id, <void*>file), file)
