"""The instruction sets that routines are compiled for."""

import os
from dataclasses import dataclass
from functools import cache

from llvmlite import binding

from vicinal.values.options import one_of


@dataclass(frozen=True, eq=False)
class Cpu:
    """A set of instructions. `byte_dot` names its 8-bit dot product, if it has one."""

    name: str
    model: str
    features: str
    wide: bool = False
    """Whether it has 32 registers of 512 bits."""
    byte_dot: str | None = None
    spare_adders: bool = False
    """Whether half of its vector units can add but not multiply, and so idle through a dot product."""


@cache
def runnable_cpus() -> dict[str, Cpu]:
    """Every instruction set that this machine runs, fastest first."""
    flags, host = binding.get_host_cpu_features(), binding.get_host_cpu_name()
    avx2 = ("avx2", "fma", "bmi", "bmi2")
    avx512 = (*avx2, "avx512f", "avx512bw", "avx512dq", "avx512vl")
    native = Cpu("avx512vnni", host, flags.flatten(), True, "vpdpbusd.512", spare_adders=host == "znver5")
    needs = {
        native: (*avx512, "avx512vnni"),
        Cpu("avxvnni", "haswell", "+avxvnni", False, "vpdpbusd.256"): (*avx2, "avxvnni"),
        Cpu("avx2", "haswell", "", False, "pmaddubsw"): avx2,
        Cpu("portable", "", ""): (),
    }
    return {cpu.name: cpu for cpu, needed in needs.items() if all(map(flags.get, needed))}


@cache
def chosen_cpu() -> Cpu:
    """The fastest instruction set, unless `VICINAL_CPU` names another."""
    cpus = runnable_cpus()
    return cpus[one_of("VICINAL_CPU", os.environ.get("VICINAL_CPU") or next(iter(cpus)), list(cpus))]
