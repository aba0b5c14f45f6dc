"""The program that runs one command and notes every path that its processes name.

`observer` starts it as a script, so it imports nothing of footprint. Its one argument is the descriptor of a file
that holds the request, and that gets the report in its place. It ends as the command does.

It uses ptrace, with a seccomp filter so that only calls with a path stop. Each stops once, on the way in: whether
it succeeded can be seen from the files afterwards. strace stops twice and prints every call, which costs three
times as much (docs/performance.md). This needs no privileges, and sees static programs too.

For a build with other flags, it also gives each compiler the arguments that `builder.flags.editor` asks for.
"""

import ctypes
import marshal
import os
import signal
import stat
import struct
import sys
from collections.abc import Callable
from typing import Any, NoReturn

_CONTINUE, _SEIZE, _LISTEN, _GET_EVENT_MESSAGE, _GET_SYSCALL_INFO = 7, 0x4206, 0x4208, 0x4201, 0x420E
_FORK_EVENTS, _EXEC_EVENT, _SECCOMP_EVENT, _STOP_EVENT = (1, 2, 3), 4, 7, 128
_KILL_ON_EXIT = 1 << 20
_OPTIONS = _KILL_ON_EXIT | sum(1 << event for event in (*_FORK_EVENTS, _EXEC_EVENT, _SECCOMP_EVENT))
_ALL_THREADS = 0x40000000
_SET_SECCOMP, _SECCOMP_FILTER, _SET_NO_NEW_PRIVILEGES = 22, 2, 38
_SYSCALL_INFO = struct.Struct("4xI16xQ6Q8x")  # the architecture, the call's number and its arguments
_CURRENT_FOLDER = -100 & 0xFFFFFFFF
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_USUAL_PATH_BYTES, _LONGEST_PATH_BYTES, _SOCKET_ADDRESS_BYTES = 256, 4096, 110
_GET_REGISTERS, _SET_REGISTERS, _GENERAL_REGISTERS = 0x4204, 0x4205, 1
# A word's format and the stack pointer's index, by the size of the registers: x86-64, i386 and AArch64.
_STACK_POINTERS = {216: ("Q", 19), 68: ("I", 15), 272: ("Q", 31)}
_MOST_START_WORDS = 16384  # for the environment's pointers and the auxiliary vector
_STATUS_CANNOT_START = 127
_IGNORED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)  # the command decides what these do

_libc = ctypes.CDLL(None, use_errno=True)


class _Run:
    """One program, from the exec that started it. Children that have not started another share it."""

    def __init__(self, parent: int | None, program: bytes, arguments: list[bytes]) -> None:
        self.parent = parent  # the index of the run that forked it and is still there
        self.program = program
        self.arguments = arguments
        self.opened: set[bytes] = set()
        self.looked_at: set[bytes] = set()
        self.written: set[bytes] = set()
        self.is_edited = False  # it is a compiler whose flags were seen to, or was started by one


class _Process:
    """A process or thread that is being traced."""

    def __init__(self, run: int, is_forked: bool) -> None:
        self.run = run
        self.is_forked = is_forked  # it still runs its parent's program
        self.memory: int | None = None  # a descriptor of /proc/PID/mem
        self.starting = b""  # the path of its last exec


class _Tracer:
    """Follows a process and all its descendants, and collects their paths."""

    def __init__(self, calls: dict[tuple[int, int], tuple[str, bool]], editor: Any) -> None:
        self._editor = editor  # a CommandEditor, or None
        self._ptrace = _libc.ptrace
        self._ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
        self._handlers: dict[tuple[int, int], tuple[Callable[..., None], bool]] = {
            key: (getattr(self, f"_on_{action}"), has_folder) for key, (action, has_folder) in calls.items()
        }
        self._info = ctypes.create_string_buffer(_SYSCALL_INFO.size)
        self._processes: dict[int, _Process] = {}
        self._unannounced: set[int] = set()  # children that stopped before their parent's fork was reported
        self._folders: dict[int, bytes] = {}  # each process's current folder, while none has changed it

        self._runs = [_Run(None, b"", [])]
        self._written: dict[bytes, int] = {}  # with how many runs had started by then
        self._moved: set[bytes] = set()
        self._links: dict[bytes, bytes] = {}
        self._sockets: set[bytes] = set()
        self._has_escaped = False
        self._is_disturbed = False

    def seize(self, pid: int) -> bool:
        """Begin to trace a child. Returns False if the system does not allow it."""
        self._processes[pid] = _Process(run=0, is_forked=False)
        return bool(self._ptrace(_SEIZE, pid, 0, _OPTIONS) == 0)

    def follow(self, command_pid: int) -> int:
        """Handle every stop until the command ends, and return its wait status."""
        while True:
            pid, status = os.waitpid(-1, _ALL_THREADS)
            event = status >> 16
            if event == _SECCOMP_EVENT:
                self._on_call(pid)
                self._ptrace(_CONTINUE, pid, 0, 0)
            elif os.WIFSTOPPED(status):
                self._on_other_stop(pid, event, os.WSTOPSIG(status))
            elif pid == command_pid:
                return status
            else:
                self._forget(pid)

    def report(self) -> dict[str, object]:
        """Return all that was seen, in types that `marshal` takes."""
        return {
            "runs": [
                (run.parent, run.program, run.arguments, run.opened, run.looked_at, run.written)
                for run in self._runs
            ],
            "written": self._written,
            "moved": self._moved,
            "links": self._links,
            "sockets": self._sockets,
            "has_escaped": self._has_escaped,
            "is_disturbed": self._is_disturbed,
            "flag_notes": self._editor.notes if self._editor else [],
        }

    # Processes

    def _on_other_stop(self, pid: int, event: int, signal_number: int) -> None:
        if event in _FORK_EVENTS:
            child = self._event_message(pid)
            self._processes[child] = _Process(self._processes[pid].run, is_forked=True)
            if child in self._unannounced:
                self._unannounced.remove(child)
                self._ptrace(_CONTINUE, child, 0, 0)
        elif event == _EXEC_EVENT:
            self._on_started(pid)
        elif event == _STOP_EVENT and pid not in self._processes:
            self._unannounced.add(pid)
            return
        elif event == _STOP_EVENT and signal_number != signal.SIGTRAP:
            self._ptrace(_LISTEN, pid, 0, 0)  # job control: it stays stopped until SIGCONT
            return
        self._ptrace(_CONTINUE, pid, 0, 0 if event else signal_number)

    def _on_started(self, pid: int) -> None:
        """Begin a new run. A thread that calls exec takes over the id of its process."""
        before = self._processes.get(self._event_message(pid)) or self._processes[pid]
        parent = before.run if before.is_forked else self._runs[before.run].parent
        run = _Run(parent, before.starting, [])
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                run.arguments = file.read().split(b"\0")[:-1]
            # For a script this is the interpreter, which the kernel opens itself.
            program = os.readlink(b"/proc/%d/exe" % pid)
            run.opened |= {before.starting, program}
            status = os.stat(program)
            self._is_disturbed |= bool(status.st_mode & stat.S_ISUID) and status.st_uid != os.geteuid()
        except OSError:
            self._has_escaped = True
        self._forget(pid)
        self._processes[pid] = _Process(len(self._runs), is_forked=False)
        self._runs.append(run)
        run.is_edited = self._runs[before.run].is_edited
        if self._editor and not run.is_edited:
            self._edit(pid, run)

    def _edit(self, pid: int, run: _Run) -> None:
        note_count = len(self._editor.notes)
        try:
            edited = self._editor.edit(list(map(os.fsdecode, run.arguments)), os.readlink(f"/proc/{pid}/cwd"))
            run.is_edited = edited is not None
            if edited and (arguments := list(map(os.fsencode, edited))) != run.arguments:
                self._replace_arguments(pid, run.arguments, arguments)
                run.arguments = arguments
        except (OSError, KeyError, ValueError):
            del self._editor.notes[note_count:]
            if run.is_edited:  # a build in which only some commands got the flags would prove nothing
                os.kill(pid, signal.SIGKILL)

    def _replace_arguments(self, pid: int, old: list[bytes], new: list[bytes]) -> None:
        """Give other arguments to a program that has not yet run its first instruction.

        Its stack pointer points at the argument count, which the pointers to the arguments and to the environment
        and the auxiliary vector follow. A changed copy of these goes lower in the stack, and the pointer is moved.
        """
        registers = ctypes.create_string_buffer(max(_STACK_POINTERS))
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), len(registers))
        self._ptrace(_GET_REGISTERS, pid, _GENERAL_REGISTERS, vector)
        word, index = _STACK_POINTERS[vector[1]]
        size = struct.calcsize(word)
        (top,) = struct.unpack_from(word, registers, index * size)
        stack = self._read(pid, top, (len(old) + _MOST_START_WORDS) * size)
        words = list(struct.unpack_from(f"{len(stack) // size}{word}", stack))
        auxiliary = words.index(0, len(old) + 2) + 1
        end = auxiliary + 2 * words[auxiliary::2].index(0) + 2

        addresses = dict(zip(old, words[1:], strict=False))
        texts = b""
        for argument in new:
            if argument not in addresses:
                texts = argument + b"\0" + texts
                addresses[argument] = top - len(texts)
        table = [len(new), *(addresses[argument] for argument in new), *words[len(old) + 1 : end]]
        bottom = (top - len(texts) - len(table) * size) & -16
        content = struct.pack(f"{len(table)}{word}", *table).ljust(top - len(texts) - bottom, b"\0") + texts
        with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
            is_written = os.pwrite(memory.fileno(), content, bottom) == len(content)
        struct.pack_into(word, registers, index * size, bottom)
        if not is_written or self._ptrace(_SET_REGISTERS, pid, _GENERAL_REGISTERS, vector) < 0:
            raise OSError("the arguments cannot be replaced")

    def _forget(self, pid: int) -> None:
        process = self._processes.pop(pid, None)
        self._folders.pop(pid, None)
        if process and process.memory is not None:
            os.close(process.memory)

    def _event_message(self, pid: int) -> int:
        message = ctypes.c_ulong()
        self._ptrace(_GET_EVENT_MESSAGE, pid, 0, ctypes.byref(message))
        return message.value

    # Calls. Each handler gets the process, the descriptor of a folder, and the arguments that follow it.

    def _on_call(self, pid: int) -> None:
        if self._ptrace(_GET_SYSCALL_INFO, pid, _SYSCALL_INFO.size, self._info) < 0:
            return  # it was killed meanwhile; `observer` has made sure that the kernel has this request
        architecture, number, *arguments = _SYSCALL_INFO.unpack(self._info)
        try:
            handler, has_folder = self._handlers[architecture, number]
            if has_folder:
                handler(pid, arguments[0], arguments[1:], has_folder)
            else:
                handler(pid, _CURRENT_FOLDER, arguments, has_folder)
        except (KeyError, PermissionError):  # an unknown architecture, or a process that hides its memory
            self._has_escaped = True
        except (OSError, OverflowError):  # a bad address or descriptor, with which the call fails too
            pass

    def _on_open(self, pid: int, folder: int, arguments: list[int], _has_folder: bool) -> None:
        path, flags = self._path(pid, folder, arguments[0]), arguments[1]
        run = self._runs[self._processes[pid].run]
        if flags & _WRITES:
            self._note_written(pid, path)
        elif flags & os.O_PATH or (flags & os.O_DIRECTORY and not os.path.isdir(path)):
            run.looked_at.add(path)  # make's wildcards try to list files too, which reads nothing
        else:
            run.opened.add(path)

    def _on_open_how(self, pid: int, folder: int, arguments: list[int], has_folder: bool) -> None:
        (flags,) = struct.unpack("Q", self._read(pid, arguments[1], 8))
        self._on_open(pid, folder, [arguments[0], flags], has_folder)

    def _on_look(self, pid: int, folder: int, arguments: list[int], _has_folder: bool) -> None:
        self._runs[self._processes[pid].run].looked_at.add(self._path(pid, folder, arguments[0]))

    def _on_execute(self, pid: int, folder: int, arguments: list[int], _has_folder: bool) -> None:
        process = self._processes[pid]
        process.starting = self._path(pid, folder, arguments[0])
        self._runs[process.run].looked_at.add(process.starting)

    def _on_write(self, pid: int, folder: int, arguments: list[int], _has_folder: bool) -> None:
        self._note_written(pid, self._path(pid, folder, arguments[0]))

    def _on_move(self, pid: int, folder: int, arguments: list[int], has_folder: bool) -> None:
        self._moved.add(self._path(pid, folder, arguments[0]))
        self._note_written(pid, self._second_path(pid, arguments, has_folder))

    def _on_symlink(self, pid: int, folder: int, arguments: list[int], has_folder: bool) -> None:
        if has_folder:  # symlinkat has the link's text where the other calls have their first folder
            arguments = [folder, *arguments]
        link = self._second_path(pid, arguments, has_folder)
        self._links[link] = self._text(pid, arguments[0])
        self._note_written(pid, link)

    def _on_chdir(self, pid: int, folder: int, arguments: list[int], has_folder: bool) -> None:
        if not has_folder:
            self._on_look(pid, folder, arguments, has_folder)
        self._folders.clear()  # threads share their current folder

    def _on_connect(self, pid: int, _folder: int, arguments: list[int], _has_folder: bool) -> None:
        self._sockets.add(self._read(pid, arguments[1], min(arguments[2], _SOCKET_ADDRESS_BYTES)))

    def _on_escape(self, *_call: object) -> None:
        self._has_escaped = True

    def _on_trace(self, *_call: object) -> None:
        self._is_disturbed = True  # a process can have only one tracer

    def _note_written(self, pid: int, path: bytes) -> None:
        self._written.setdefault(path, len(self._runs))
        self._runs[self._processes[pid].run].written.add(path)

    # A process's memory

    def _second_path(self, pid: int, arguments: list[int], has_folder: bool) -> bytes:
        if has_folder:
            return self._path(pid, arguments[1], arguments[2])
        return self._path(pid, _CURRENT_FOLDER, arguments[1])

    def _path(self, pid: int, folder: int, address: int) -> bytes:
        """Return a path argument as an absolute path. Its links and dots are left as they are."""
        path = self._text(pid, address)
        if path.startswith(b"/"):
            if not path.startswith(b"/proc/self/cwd/"):
                return path
            path, folder = path.removeprefix(b"/proc/self/cwd/"), _CURRENT_FOLDER
        folder &= 0xFFFFFFFF
        if folder != _CURRENT_FOLDER:
            return os.readlink(b"/proc/%d/fd/%d" % (pid, folder)) + b"/" + path
        if pid not in self._folders:
            self._folders[pid] = os.readlink(b"/proc/%d/cwd" % pid) + b"/"
        return self._folders[pid] + path

    def _text(self, pid: int, address: int) -> bytes:
        text, has_end, _ = self._read(pid, address, _USUAL_PATH_BYTES).partition(b"\0")
        if not has_end:
            text, _, _ = self._read(pid, address, _LONGEST_PATH_BYTES).partition(b"\0")
        return text

    def _read(self, pid: int, address: int, size: int) -> bytes:
        process = self._processes[pid]
        if process.memory is None:
            process.memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        return os.pread(process.memory, size, address)


def _start_command(request: dict[str, Any], permission: int) -> NoReturn:
    """In the child: wait until it is traced, install the filter, and become the command."""
    if os.read(permission, 1):
        program = ctypes.create_string_buffer(request["filter"])
        description = struct.pack("HP", len(request["filter"]) // 8, ctypes.addressof(program))
        _libc.prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        _libc.prctl(_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_FILTER), description)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    command = request["command"]
    try:
        os.execvpe(command[0], command, request["env"])
    except OSError as error:
        cause = "command not found" if isinstance(error, FileNotFoundError) else error.strerror
        os.write(sys.stderr.fileno(), os.fsencode(f"{command[0]}: {cause}\n"))
    os._exit(_STATUS_CANNOT_START)


def _main(descriptor: int) -> NoReturn:
    os.set_inheritable(descriptor, False)
    with open(descriptor, "r+b") as file:
        request = marshal.loads(file.read())
        file.seek(0)
        file.truncate()
        editor = None
        if request["flags"]:
            import runpy

            editor = runpy.run_path(request["editor"])["CommandEditor"](request["flags"])
        tracer = _Tracer(request["calls"], editor)
        permission, give_permission = os.pipe()
        pid = os.fork()
        if pid == 0:
            os.close(give_permission)
            _start_command(request, permission)
        for number in _IGNORED_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        is_traced = tracer.seize(pid)
        if is_traced:
            os.write(give_permission, b"1")
        os.close(give_permission)
        status = tracer.follow(pid)
        if is_traced:
            file.write(marshal.dumps(tracer.report()))

    if os.WIFSIGNALED(status):
        if os.WTERMSIG(status) != signal.SIGKILL:
            signal.signal(os.WTERMSIG(status), signal.SIG_DFL)
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))


if __name__ == "__main__":
    _main(int(sys.argv[1]))
