package emulator

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed launch_moto.py
var launcher string

// ErrMissing means that a program which the suite needs is not installed.
var ErrMissing = errors.New("a program is missing")

// Python returns the path of the interpreter that has moto.
func Python() (string, error) {
	server := os.Getenv("WEIR_TEST_MOTO")
	if server == "" {
		return "", fmt.Errorf("%w: moto, in the version that CONTRIBUTING.md names", ErrMissing)
	}
	return filepath.Join(filepath.Dir(server), "python"), nil
}

// startMoto returns moto's URL. moto invokes functions at proxyPort.
func startMoto(proxyPort string, log io.Writer) (url string, stop func(), err error) {
	python, err := Python()
	if err != nil {
		return "", nil, err
	}
	command := exec.Command(python, "-c", launcher)
	command.Env = append(os.Environ(), "MOTO_PORT="+proxyPort, "MOTO_IAM_LOAD_MANAGED_POLICIES=true",
		"AWS_EC2_METADATA_DISABLED=true")
	command.Stderr = log
	lifeline, err := command.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := command.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = lifeline.Close()
		_ = command.Wait()
	}
	var port int
	if _, err := fmt.Fscanln(output, &port); err != nil {
		stop()
		return "", nil, fmt.Errorf("moto did not start: %w", err)
	}
	return fmt.Sprint("http://127.0.0.1:", port), stop, nil
}
