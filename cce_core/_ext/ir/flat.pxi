# A tree as a few flat buffers, for pickling: a version, the nodes, the pool, the text and a checksum.

# Goes up whenever a record's layout, or the numbering of kinds, types or functions, changes.
FORMAT_VERSION = NUMBERING


cdef object checksum(bytes nodes, bytes pool, bytes text):
    return crc32(text, crc32(pool, crc32(nodes)))


cdef tuple flatten(Arena* arena, NodeId root):
    cdef Arena compact
    reset_arena(&compact, min(root, 1024))
    copy_tree(&compact, arena, root)
    nodes = (<char*>compact.nodes.data())[sizeof(Node):compact.nodes.size() * sizeof(Node)]
    pool = (<char*>compact.pool.data())[:compact.pool.size() * sizeof(NodeId)] if compact.pool.size() else b""
    text = compact.text.data()[1:compact.text.size()]
    return FORMAT_VERSION, nodes, pool, text, checksum(nodes, pool, text)


cdef int require(bint holds) except -1:
    if not holds:
        raise Error("this pickle is damaged")
    return 0


cdef NodeId replay(Arena* arena, bytes nodes, bytes pool, bytes text) except -1:
    """Add the nodes one by one, so that nothing derived, such as a depth, is taken on trust."""
    cdef vector[NodeId] ids, children
    cdef Py_ssize_t position, index, pool_used = 0, text_used = 0
    cdef Node node
    cdef NodeId added = 0
    ids.push_back(0)
    for position in range(0, len(nodes), sizeof(Node)):
        memcpy(&node, <const char*>nodes + position, sizeof(Node))
        require(Op.NIL < node.op <= Op.MODULE)
        if node.op == Op.STRING:
            require(0 <= node.count < len(text) - text_used)
            piece = text[text_used:text_used + node.count]
            require(piece.decode(errors="replace").encode() == piece)
            text_used += node.count + 1
            added = make_string(arena, piece, node.count)
        elif is_pooled(node.op):
            require(0 <= node.count <= (len(pool) - pool_used) // <Py_ssize_t>sizeof(NodeId))
            children.resize(node.count)
            for index in range(node.count):
                memcpy(&children[index], <const char*>pool + pool_used, sizeof(NodeId))
                pool_used += sizeof(NodeId)
                children[index] = renumbered(&ids, children[index])
            if node.op == Op.LIST:
                added = make_list(arena, children.data(), node.count)
            else:
                added = make_block(arena, children.data(), node.count)
        else:
            for index in range(child_slots(node.op)):
                slots(&node)[index] = renumbered(&ids, slots(&node)[index])
            added = add_node(arena, node)
        ids.push_back(added)
    return added


cdef inline NodeId renumbered(vector[NodeId]* ids, NodeId saved) except -1:
    require(<size_t>saved < ids.size())
    return ids[0][saved]


cdef NodeId unflatten(Arena* arena, object state) except -1:
    """Fill a new arena. Its nodes are safe to reach, but their forms and types are still to be checked."""
    require(type(state) is tuple and len(state) > 0 and type(state[0]) is int)
    if state[0] != FORMAT_VERSION:
        raise Error(f"this pickle has format {state[0]}, not {FORMAT_VERSION}: move kernels between versions as text")
    require([type(part) for part in state] == [int, bytes, bytes, bytes, int])
    _, nodes, pool, text, digest = state
    require(digest == checksum(nodes, pool, text) and len(nodes) > 0 and len(nodes) % sizeof(Node) == 0)
    reset_arena(arena, len(nodes) // sizeof(Node))
    return replay(arena, nodes, pool, text)
