package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// addressFile names the file that holds the name of the process that serves, and its URL.
func (r *Runtime) addressFile() string {
	return filepath.Join(filepath.Dir(string(r.owners)), "served")
}

// AnnounceAddress lets other processes find where this one serves.
func (r *Runtime) AnnounceAddress(url string) error {
	return os.WriteFile(r.addressFile(), []byte(filepath.Base(r.lock.Name())+"\n"+url), 0o666)
}

// ServedAt returns the URL of the weir serve that is running on this state. It is empty if there is none.
func (r *Runtime) ServedAt() (string, error) {
	content, err := os.ReadFile(r.addressFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	owner, url, _ := strings.Cut(string(content), "\n")
	if !r.owners.alive(owner) {
		return "", nil
	}
	return url, nil
}
