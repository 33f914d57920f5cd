"""Derives AsyncClient from the source of Client, by awaiting each call that waits for the server.

The rules go by name. mypy checks the result, so a call that they miss does not go unnoticed.
"""

import ast
import re
from pathlib import Path

TWINNED = {
    "core/vicinal/values/results.py": ["DistanceTable"],
    "core/vicinal/values/model.py": ["Backend", "Model"],
    "client/vicinal/client/connection.py": ["Connection"],
    "client/vicinal/client/remote.py": ["RemoteModel", "fetch_groups", "open_table", "TableDownload"],
    "client/vicinal/client/client.py": ["Client"],
}
AWAITED_CALLS = {
    *("aclose", "async_fetch_groups"),
    *("_distances", "_search", "anext", "async_open_table", "async_unary", "call", "close", "cluster"),
    *("diagnose", "exchange", "fill", "info", "pairwise", "predict", "query", "tune", "whole"),
    *("delete", "fetch", "upsert"),
}
STREAMS = {"messages"}
"""Variables that a loop must wait on."""

REPLACED = {
    r"\bnext\(": "anext(",
    r"messages\.close\(": "messages.aclose(",
    r"__(enter|exit)__": r"__a\1__",
    r"channel\.(unary|stream)\(": r"channel.async_\1(",
    r"(-> |messages: )Iterator\[": r"\1AsyncIterator[",
    r"fill: Callable\[\[Array\], None\]": "fill: Callable[[Array], Awaitable[None]]",
}
HEADER = '''"""The async twin of the client. Do not edit: `make generate` writes it from the sync source."""
# ruff: noqa: E501
from collections.abc import AsyncIterator, Awaitable
'''


def async_twin(root: Path) -> str:
    twinned = [name for names in TWINNED.values() for name in names]
    imports, definitions = [], []
    for path, names in TWINNED.items():
        module = ast.parse((root / path).read_text("utf-8"))
        imports += _imports(module, ".".join(Path(path).with_suffix("").parts[1:]), twinned)
        definitions += [ast.unparse(node) for node in module.body if _defined_name(node) in names]
    source = "\n".join(definitions)
    renames = {rf"\b{name}\b": f"Async{name}" if name[0].isupper() else f"async_{name}" for name in twinned}
    for pattern, replacement in (renames | REPLACED).items():
        source = re.sub(pattern, replacement, source)
    twin = ast.fix_missing_locations(_Awaiter().visit(ast.parse(source)))
    return HEADER + "\n".join([*dict.fromkeys(imports), ast.unparse(twin)])


def _imports(module: ast.Module, module_name: str, twinned: list[str]) -> list[str]:
    """An import of each name that the module's code can see, but for those that have twins."""
    found = []
    for node in module.body:
        if isinstance(node, ast.Import):
            found.append(ast.unparse(node))
        elif isinstance(node, ast.ImportFrom):
            found += [f"from {node.module} import {a.name}" for a in node.names if a.name not in twinned]
        elif (name := _defined_name(node)) and name not in twinned:
            found.append(f"from {module_name} import {name}")
    return found


def _defined_name(node: ast.stmt) -> str | None:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    return node.name if isinstance(node, ast.ClassDef | ast.FunctionDef) else None


class _Awaiter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return ast.Await(node) if ast.unparse(node.func).rpartition(".")[2] in AWAITED_CALLS else node

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)
        return ast.AsyncFor(**vars(node)) if ast.unparse(node.iter) in STREAMS else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        self.generic_visit(node)
        last = node.body[-1]
        if (
            node.returns
            and ast.unparse(node.returns).startswith("AsyncIterator")
            and isinstance(last, ast.Return)
        ):
            assert last.value is not None
            # Callers write `async for item in method()`, with no `await`.
            node.body[-1:] = ast.parse(f"async for item in {ast.unparse(last.value)}: yield item").body
        waits = any(isinstance(inner, ast.Await | ast.AsyncFor) for inner in ast.walk(node))
        is_async = waits or node.name in AWAITED_CALLS or node.name == "__aenter__"
        return ast.AsyncFunctionDef(**vars(node)) if is_async else node
