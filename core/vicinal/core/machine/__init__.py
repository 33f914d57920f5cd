"""How Python becomes machine code, and how that code gets its threads.

There are two levels. *Routines* (`lanes`, `routines`) are the innermost loops: Python functions over
whole vectors, traced once into LLVM. *Kernels* (`kernels`) are numba functions that hold the control
flow and reach routines by address. So metrics, cell types and CPUs add routines, which compile in
milliseconds, and never multiply the kernels, which take seconds.
"""
