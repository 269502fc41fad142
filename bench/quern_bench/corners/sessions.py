"""An engine in a process of its own, which reads statements line by line and prints rows as CSV, as the shell does."""

import ctypes
import os
import select
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

from quern_bench.engines import RunError
from quern_bench.workspace import child_environment, module_command

INTERFACES = ("shell", "python", "c++")
_END = b"-- end --\n"


def command_of(interface: str, shell: Path) -> list[str]:
    """For one of INTERFACES, or for `duckdb`."""
    return {
        "shell": [str(shell), "-csv", "-noheader"],
        "python": module_command("corners.python_host", "querndb", shell.parent / "python"),
        "c++": [str(shell.with_name("quern_library")), "sql"],
        "duckdb": module_command("corners.python_host", "duckdb"),
    }[interface]


class Session:
    """A process that has crashed or run out of time is replaced, and given its settings and its table again."""

    def __init__(self, command: list[str], settings: str = "", timeout: float = 300) -> None:
        self._command = command
        self._settings = settings
        self._timeout = timeout
        self._table = ""
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = tempfile.TemporaryDirectory()
        self.folder = self._folder.name
        self.last_write = ""  # The statement that wrote a file of this table, if that was the last case.
        self._errors = Path(self.folder) / "errors"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()

    def load(self, create_table: str) -> None:
        self._table = self.last_write = ""
        self._exchange(f"DROP TABLE IF EXISTS t;\n{create_table}", timeout=3600)
        self._table = create_table

    def run(self, *statements: str) -> str:
        """Returns what they print. Throws RunError."""
        return self._exchange("\n".join(statements), self._timeout)

    def cpu_seconds(self) -> float:
        """Up to date only while the process is not running, as when it shares one CPU with this one."""
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self._started().pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value)

    def _started(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            with self._errors.open("ab") as errors:
                pipe, environment = subprocess.PIPE, child_environment()
                self._process = subprocess.Popen(
                    self._command, bufsize=0, stdin=pipe, stdout=pipe, stderr=errors, env=environment, cwd=self.folder
                )
            self._exchange(f"{self._settings}\n{self._table}", timeout=3600)
        return self._process

    def _stop(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()
        self._process = None

    def _exchange(self, lines: str, timeout: float) -> str:
        process = self._started()
        assert process.stdin and process.stdout
        process.stdin.write(lines.encode() + b"\n.print " + _END)
        output = bytearray()
        failure = ""
        while not (failure or output.endswith(_END)):
            if not select.select([process.stdout], [], [], timeout)[0]:
                failure = f"no answer within {timeout:g} s"
            elif chunk := os.read(process.stdout.fileno(), 1 << 20):
                output += chunk
            else:
                failure = f"exit status {process.wait()}"
        if failure:
            self._stop()
        if self._errors.stat().st_size > 0:
            failure = f"{failure} {self._errors.read_text(errors='replace').splitlines()[0]}".strip()
            self._errors.write_text("")
        if failure:
            raise RunError(failure)
        return output.removesuffix(_END).decode()
