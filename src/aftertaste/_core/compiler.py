"""Numba's compiler, less the work that gains a kernel nothing."""

import gc
from typing import Any

from llvmlite.binding import parse_assembly
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# How the names of Numba's symbols begin. The wrapper unpacks the arguments of a call from Python.
_WRAPPER, _ENVIRONMENT, _RECURSIVE_CALL = "_ZN7cpython", "_ZN08NumbaEnv", ".numba.unresolved$"
_CALLED_BY_ADDRESS = (_WRAPPER, "cfunc.", _RECURSIVE_CALL)


class QuickCompiler(Compiler):  # type: ignore[misc]
    """Applies to a kernel and to all that it calls. Other code in the process compiles as usual."""

    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        usual, was_collecting = codegen._library_class, gc.isenabled()
        # Numba holds its lock meanwhile, so no other compilation sees this.
        codegen._library_class = _Library
        # Compiling makes millions of small objects, which would be searched again and again.
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            codegen._library_class = usual
            if was_collecting:
                gc.enable()


class _Library(JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        """Spare those that are only declared, and the wrapper, which is long but runs once."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.is_declaration:
                continue
            if function.name.startswith(_WRAPPER):
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            else:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _finalize_final_module(self) -> None:
        """Make no machine code for a helper, since each caller links in its own copy."""
        whole = self._final_module
        names = [each.name for each in (*whole.functions, *whole.global_variables)]
        environments = [name for name in names if name.startswith(_ENVIRONMENT)]
        if environments and not any(name.startswith(_CALLED_BY_ADDRESS) for name in names):
            # Numba still writes to these variables.
            stub = "\n".join(f'@"{name}" = common global ptr null' for name in environments)
            self._final_module = parse_assembly(stub)
        super()._finalize_final_module()
        self._final_module = whole
