# Turns a kernel's names into C identifiers, and its texts into string literals.

cdef enum:
    LONGEST_NAME = 56

cdef frozenset RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield compl
    concept const const_cast consteval constexpr constinit continue decltype default defined delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof union unsigned using virtual void volatile while xor xor_eq
    NULL aicore block_idx block_num half i386 linux set_atomic_add set_atomic_f32 set_atomic_none set_mask_norm sqrt
    trap unix get_ctrl set_ctrl sbitset0 sbitset1 std dav_c100 dav_c220 dav_m100
    inc NoQuant F322F16 F322BF16 DEQF16 VDEQF16 QF322B8_PRE VQF322B8_PRE REQ8 VREQ8
    get_block_idx get_block_num get_subblockid get_subblockdim rtGetC2cCtrlAddr
    """.split()
    + [fn_name(fn).decode() for fn in range(FN_COUNT) if is_instruction(fn)]
)

# Those of the printer's helpers, the enumerators, and what <stdint.h> may define.
cdef object RESERVED_FORMS = re.compile(
    r"(cce|CCE|PIPE|PAD|CRMODE)_.*|EVENT_ID.*|VA\d|(u?int|w?char|size|Order|event)\w*_t|[A-Z0-9_]+_(MAX|MIN|WIDTH|C)"
)

cdef object LOWERINGS_SUFFIX = re.compile(r"(?<=[a-z])_local_(UB|REG)_\d+$")
cdef object SEPARATORS = re.compile(r"[^A-Za-z0-9]+")


cdef str text_at(Arena* arena, NodeId string):
    return text_of(arena, string)[:count_of(arena, string)].decode("utf-8", "replace")


cdef str identifier(str name, bint whole):
    """Unless it is wanted `whole`, a very long name is cut short."""
    name = SEPARATORS.sub("_", name)[:None if whole else LONGEST_NAME].strip("_")
    return name if name[:1].isalpha() and name not in RESERVED and not RESERVED_FORMS.fullmatch(name) else f"v_{name}"


cdef str quoted(str text):
    # A question mark could start a trigraph.
    return '"' + "".join([chr(c) if 32 <= c < 127 and c not in b'"\\?' else f"\\{c:03o}" for c in text.encode()]) + '"'


cdef bint is_scratch(Arena* arena, NodeId symbol) noexcept:
    """Whether it is a buffer that lowering made, whose name says nothing."""
    return op_of(arena, symbol) == Op.BUFFER and name_of(arena, symbol).startswith(b"scratch_local_UB")


cdef class Names:
    """No name hides another: one that is in scope already gets a number."""

    cdef Arena* arena
    cdef dict given
    cdef dict clashes
    cdef set taken
    cdef list declared

    cdef str declare(self, NodeId symbol):
        name = LOWERINGS_SUFFIX.sub("", text_at(self.arena, at(self.arena, symbol).name))
        name = self.given[symbol] = self.claim(identifier(name, False))
        return name

    cdef str declare_for_good(self, NodeId symbol):
        """For a declaration that is printed outside the open block."""
        self.declare(symbol)
        return self.declared.pop()

    cdef str claim(self, str wanted):
        name = wanted
        while name in self.taken:
            self.clashes[wanted] = self.clashes.get(wanted, 0) + 1
            name = f"{wanted.rstrip('_')}_{self.clashes[wanted]}"
        self.taken.add(name)
        self.declared.append(name)
        return name

    cdef int forget_since(self, Py_ssize_t mark) except -1:
        while len(self.declared) > mark:
            self.taken.remove(self.declared.pop())
        return 0


cdef Names names_in(Arena* arena):
    cdef Names names = Names.__new__(Names)
    names.arena, names.given, names.clashes, names.taken, names.declared = arena, {}, {}, set(), []
    return names
