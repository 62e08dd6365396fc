package shell

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// grace is how long processes have to end after SIGTERM, or to close their output after the command has exited.
const grace = 2 * time.Second

// watch removes the script's file and ends its own process group once its input closes, which happens however Weir
// dies.
const watch = `trap '' HUP INT QUIT TERM; read -r _; [ -z "$1" ] || rm -f -- "$1"; kill -s KILL 0`

// scriptFile is a script that cannot be an argument. Its zero value is none.
type scriptFile struct{ path, text string }

// runInGroup runs a command in a process group of its own, no member of which outlives the call, or Weir.
func runInGroup(command *exec.Cmd, file scriptFile) error {
	watcher := exec.Command(shellPath, "-c", watch, shellPath, file.path)
	watcher.Env = []string{}
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watcher.StdinPipe(); err != nil {
		return err
	}
	if err := watcher.Start(); err != nil {
		return fmt.Errorf("cannot start %s: %w", shellPath, err)
	}
	// The watcher leads the group, so until it is waited for, no other group can have this number.
	group := watcher.Process.Pid
	defer func() {
		_ = syscall.Kill(-group, syscall.SIGKILL)
		_ = watcher.Wait()
	}()
	if file.path != "" {
		defer os.Remove(file.path)
		if err := os.WriteFile(file.path, []byte(file.text), 0o600); err != nil {
			return err
		}
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	command.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	command.WaitDelay = grace
	return command.Run()
}
