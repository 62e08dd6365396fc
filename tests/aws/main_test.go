// Package aws_test runs Weir's AWS adapters and its deployed stack on an emulator.
package aws_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/weir-etl/weir/tests/aws/emulator"
	"github.com/weir-etl/weir/tests/skip"
)

var (
	// scratch is a folder that lasts as long as the tests.
	scratch string
	// closers run, last first, when the tests end.
	closers []func()
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "weir-aws-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	// The stacks limit how many tests are at work. With fewer places, those that wait for a stack could take them all.
	flag.Parse()
	_ = flag.Set("test.parallel", "1000")
	m.Run()
	for i := range closers {
		closers[len(closers)-1-i]()
	}
}

var startEmulator = sync.OnceValues(func() (*emulator.Emulator, error) {
	e, err := emulator.Start()
	if err == nil {
		closers = append(closers, e.Close)
	}
	return e, err
})

func account(t *testing.T) *emulator.Emulator {
	t.Helper()
	e, err := startEmulator()
	must(t, err)
	return e
}

// must ends the test on an error, and skips it if the error is a missing tool.
func must(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, emulator.ErrMissing) {
		skip.Missing(t, "AWS", "run make test-aws with micromamba on PATH ("+err.Error()+")")
	}
	if err != nil {
		t.Fatal(err)
	}
}
