package audit

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"slices"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps/shell"
)

// ShellCheck runs a command: exit code 0 passes and 1 fails.
type ShellCheck struct{ shell.Shell }

// Kind implements spec.TestDefinition.
func (*ShellCheck) Kind() string { return "shell" }

// Traits implements spec.TestDefinition.
func (*ShellCheck) Traits() spec.TestTraits {
	return spec.TestTraits{OwnSource: true, MayBeRenamed: true}
}

// Uses implements spec.TestDefinition.
func (s *ShellCheck) Uses() spec.Uses {
	uses := s.Shell.Uses()
	uses.Tables = slices.DeleteFunc(uses.Tables, func(use spec.TableUse) bool { return use.Writes })
	return uses
}

// Check implements spec.TestDefinition.
func (s *ShellCheck) Check(c spec.Checker, n *decode.Node, _ spec.Audited) { s.Shell.Check(c, n) }

// Resolve implements spec.Resolver.
func (s *ShellCheck) Resolve(c spec.Checker, n *decode.Node) {
	s.Shell.Resolve(c, n)
	refuseUndo(n)
}

// run asks a command. Its standard output is its reply, and only its standard error is logged.
func (s *ShellCheck) run(ctx context.Context, c *check) (outcome, error) {
	job := c.audit.job
	job.Macros = c.macros
	var output cappedBuffer
	var code int64
	err := shell.Exec(ctx, c.audit.site, job, &s.Shell, shell.Setting{Stdout: &output, Stderr: job.Log})
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		code, err = int64(exit.ExitCode()), nil
	}
	if output.overflowed {
		return outcome{}, errLongReply
	} else if err != nil {
		return outcome{}, err
	}
	var r reply
	if text := bytes.TrimSpace(output.kept); !bytes.HasPrefix(text, []byte("{")) {
		r.Message = string(text[bytes.LastIndexByte(text, '\n')+1:])
	} else if err := decodeReply("the command's output", text, &r); err != nil && code <= 1 {
		return outcome{}, err
	}
	return c.judgeReply("the command", code, r)
}

type cappedBuffer struct {
	kept       []byte
	overflowed bool
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	b.overflowed = b.overflowed || len(b.kept)+len(data) > maxReplyBytes
	if b.overflowed {
		return 0, errLongReply
	}
	b.kept = append(b.kept, data...)
	return len(data), nil
}
