"""The reference run and the instruction simulator. They share the IR and the target with the compiler, and no more."""
