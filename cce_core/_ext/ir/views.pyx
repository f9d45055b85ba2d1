"""Python objects over arenas. An arena that one of them can reach is never written again."""

from cce_core._ext.ir.arena cimport MAX_DEPTH, at, copy_tree, name_of, source_line
from cce_core._ext.text.printer cimport headline, to_text

from cce_core.errors import Error, LimitError


cdef class Owner:
    """Keeps an arena alive for as long as any view of it."""


cdef class View:
    """One node. One that was made in Python is a draft until it is first needed in an arena."""

    cdef int settle(self) except -1:
        """Make `owner` and `id` valid."""
        if self.owner is None:
            raise Error("this node was never initialised")
        return 0

    def __str__(self):
        self.settle()
        return to_text(&self.owner.arena, self.id)

    def __repr__(self):
        return f"<{type(self).__name__} {self}>"


cdef class Kernel:
    """A kernel: its arguments, parameters and body. `str(kernel)` parses back."""

    @property
    def name(self):
        return name_of(&self.owner.arena, self.root).decode()

    def __str__(self):
        return to_text(&self.owner.arena, self.root)

    def __repr__(self):
        return f"<{type(self).__name__} {self.name}>"


cdef View view(Owner owner, NodeId node):
    cdef View result = View.__new__(View)
    result.owner, result.id = owner, node
    return result


cdef NodeId adopt(Arena* arena, View tree) except -1:
    """The id of `tree` in `arena`, into which it is copied if it lives elsewhere."""
    tree.settle()
    if &tree.owner.arena == arena:
        return tree.id
    return copy_tree(arena, &tree.owner.arena, tree.id)


cdef Kernel publish_kernel(type cls, Owner owner, NodeId root, str file):
    """Wrap a finished KERNEL node in `cls`, which is Kernel or a subclass."""
    if at(&owner.arena, root).depth > MAX_DEPTH:
        raise LimitError(f"{file}: statements and expressions nest more than {<int>MAX_DEPTH} deep")
    cdef Kernel kernel = cls.__new__(cls)
    kernel.owner, kernel.root, kernel.file = owner, root, file
    return kernel


cdef object statement_error(type cls, str cause, Arena* arena, NodeId statement, str file):
    """An instance of `cls`, a StatementError, that names the statement and its place."""
    return cls.at(cause, file, source_line(arena, statement), headline(arena, statement))
