package faults

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func (t *Trial) command(ctx context.Context, env []string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, t.binary, args...)
	command.Dir = t.Dir
	command.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.Dir, "TMPDIR=" + t.Temp,
		"AWS_EC2_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0",
	}, env...)
	return command
}

// weir runs a command as the operator, or as the auditor if it decides.
func (t *Trial) weir(args ...string) (code int, output string) {
	var env []string
	switch decides := slices.Contains(decisions, args[0]); {
	case t.server != nil && decides:
		env = []string{"WEIR_URL=" + t.server.URL, "WEIR_TOKEN=" + t.server.Auditor}
	case t.server != nil:
		env = []string{"WEIR_URL=" + t.server.URL, "WEIR_TOKEN=" + t.server.Operator}
	case decides:
		args = append(slices.Clip(args), "--as", "auditor")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	command := t.command(ctx, env, args...)
	var complaints bytes.Buffer
	command.Stderr = &complaints
	printed, err := command.Output()
	if ctx.Err() != nil {
		t.Errorf("stuck: weir %s did not end", strings.Join(args, " "))
	}
	t.Journal.remark("weir %s: %v %s", strings.Join(args, " "), err, complaints.Bytes())
	if err != nil {
		printed = complaints.Bytes()
	}
	return command.ProcessState.ExitCode(), string(printed)
}

// Weir runs a command that must succeed, and returns its output.
func (t *Trial) Weir(args ...string) string {
	t.Helper()
	code, output := t.weir(args...)
	if code != 0 {
		t.Fatalf("weir %s: %s", strings.Join(args, " "), output)
	}
	return strings.TrimSpace(output)
}

// Process is a weir that does work, and may be killed.
type Process struct {
	trial *Trial
	// working counts the steps that it has started and not ended.
	working atomic.Int32
	mutex   sync.Mutex
	current *os.Process
}

func (p *Process) Write(output []byte) (int, error) {
	p.working.Add(int32(len(stepStarts.FindAll(output, -1)) - len(stepEnds.FindAll(output, -1))))
	return p.trial.Journal.Write(output)
}

func (p *Process) run(ctx context.Context, env []string, args ...string) (code int) {
	p.trial.Journal.remark("weir %s", strings.Join(args, " "))
	command := p.trial.command(ctx, env, args...)
	command.Stdout, command.Stderr = p, p
	p.mutex.Lock()
	err := command.Start()
	p.current = command.Process
	p.mutex.Unlock()
	if err == nil {
		err = command.Wait()
	}
	p.working.Store(0)
	p.trial.Journal.remark("weir %s ended: %v", args[0], err)
	return command.ProcessState.ExitCode()
}

// Kill is the fault of ending the process without warning, while it has a step at work.
func (p *Process) Kill(context.Context, *rand.Rand) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.working.Load() > 0 && p.current.Kill() == nil
}

// Runner is whichever weir run or weir rollback is doing the work.
func (t *Trial) Runner() *Process { return &t.runner }

// NewProcess returns a process that has yet to start.
func (t *Trial) NewProcess() *Process { return &Process{trial: t} }

// Keep runs a command until the trial ends, and starts it again whenever it dies.
func (p *Process) Keep(env []string, args ...string) {
	var running sync.WaitGroup
	p.trial.Cleanup(running.Wait)
	running.Go(func() {
		for ctx, alive := p.trial.Context(), true; alive; alive = Sleep(ctx, 100*time.Millisecond) {
			p.run(ctx, env, args...)
		}
	})
}
