"""Compiling a function over `lanes` to machine code, once, and finding its address."""

import hashlib
import inspect
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeAlias, get_args

from llvmlite import binding, ir
from numba.core.compiler_lock import global_compiler_lock

from vicinal.core.machine.cache import cache_directory
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import F32, F64, I32, I64, Pointer, Value, recorder

Int: TypeAlias = Annotated[Value, I64]
Real: TypeAlias = Annotated[Value, F64]
Doubles: TypeAlias = Annotated[Pointer, F64]
Floats: TypeAlias = Annotated[Pointer, F32]
Words: TypeAlias = Annotated[Pointer, I32]
Longs: TypeAlias = Annotated[Pointer, I64]

_DIGEST_BYTES = hashlib.sha256().digest_size
_engines: list[Any] = []  # Code lives as long as the engine that loaded it.


@cache
def routine(function: Callable[..., Value | None], cpu: Cpu, *variant: Any) -> int:
    """The address of `function(cpu, *variant, ...)`, whose other parameters are given when it runs.

    Those are annotated with the types above. Each part of `variant` has a `name`.
    """
    symbol = "_".join([function.__name__, cpu.name, *(part.name for part in variant)])
    with global_compiler_lock:
        machine = _target_machine(cpu)
        directory, key = cache_directory(function.__module__), f"{machine.triple} {cpu.model} {cpu.features}"
        path = directory and directory / f"{symbol}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.o"
        if not (code := _load(path) if path else None):
            code = _compile(_trace(symbol, function, (cpu, *variant)), machine)
            if path:
                _save(code, path)
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
        engine.add_object_file(binding.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _engines.append(engine)
        return int(engine.get_function_address(symbol))


def _target_machine(cpu: Cpu) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu.model, cpu.features, opt=2, codemodel="jitdefault", jit=True)


def _trace(symbol: str, function: Callable[..., Value | None], fixed: tuple[Any, ...]) -> Any:
    parameters = [get_args(each.annotation) for each in inspect.signature(function).parameters.values()]
    del parameters[: len(fixed)]
    types = [ir.PointerType() if form is Pointer else kind for form, kind in parameters]
    body = ir.Function(ir.Module(), ir.FunctionType(I64, types), symbol)
    builder = ir.IRBuilder(body.append_basic_block())
    recorder.set(builder)
    arguments = [
        Pointer(node, kind) if form is Pointer else Value(node)
        for node, (form, kind) in zip(body.args, parameters, strict=True)
    ]
    result = function(*fixed, *arguments)
    builder.ret(I64(0) if result is None else result.node)
    return body.module


def _compile(traced: Any, machine: Any) -> bytes:
    traced.triple, traced.data_layout = machine.triple, str(machine.target_data)
    module = binding.parse_assembly(str(traced))
    module.verify()
    options = binding.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = False  # Routines do both themselves.
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _load(path: Path) -> bytes | None:
    """The code, if it is there and whole. A damaged file would crash the process."""
    with suppress(OSError):
        saved = path.read_bytes()
        digest, code = saved[:_DIGEST_BYTES], saved[_DIGEST_BYTES:]
        if hashlib.sha256(code).digest() == digest:
            return code
    return None


def _save(code: bytes, path: Path) -> None:
    """Publish the file whole or not at all. A full disk only costs the next start some time."""
    with suppress(OSError):
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(hashlib.sha256(code).digest() + code)
        Path(draft.name).replace(path)
