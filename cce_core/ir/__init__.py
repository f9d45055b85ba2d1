"""Kernels and expressions: reading, inspecting and building them."""

from cce_core.ir.builder import Array
from cce_core.ir.node import Node
from cce_core.ir.visitors import walk
from cce_core.ir.compound import Select, Sum, Product, Ramp, Axis, Reduce, Primitive, Intrinsic
from cce_core.ir.expressions import Int, Float, Word, Var, Add, Sub, Mul, Div, Mod, FloorDiv, FloorMod, Frac, Min, Max, And, Or, LT, LE, GT, GE, EQ, NE, Not, Neg, Cast, Broadcast, Call, Expr, Binary, Comparison, as_expr
from cce_core.ir.memory import Buffer, Tensor, BufferRange, Load, LoadND, Pointer
from cce_core.ir.statements import Block, For, PolyFor, IfThenElse, Produce, Store, StoreND, Evaluate, Allocate, Free, Let, Assert, Assume, Cores, Attribute, ScheduleBlock, Realize, Function, Module, Stmt, Loop

__all__ = ['Add', 'Allocate', 'And', 'Array', 'Assert', 'Assume', 'Attribute', 'Axis', 'Binary', 'Block', 'Broadcast', 'Buffer', 'BufferRange', 'Call', 'Cast', 'Comparison', 'Cores', 'Div', 'EQ', 'Evaluate', 'Expr', 'Float', 'FloorDiv', 'FloorMod', 'For', 'Frac', 'Free', 'Function', 'GE', 'GT', 'IfThenElse', 'Int', 'Intrinsic', 'LE', 'LT', 'Let', 'Load', 'LoadND', 'Loop', 'Max', 'Min', 'Mod', 'Module', 'Mul', 'NE', 'Neg', 'Node', 'Not', 'Or', 'Pointer', 'PolyFor', 'Primitive', 'Produce', 'Product', 'Ramp', 'Realize', 'Reduce', 'ScheduleBlock', 'Select', 'Stmt', 'Store', 'StoreND', 'Sub', 'Sum', 'Tensor', 'Var', 'Word', 'as_expr', 'walk']
