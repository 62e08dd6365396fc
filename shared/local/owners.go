package local

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/weir-etl/weir/shared/jobs"
)

// owners is a folder with one locked file for each live process. The system drops a lock the moment that its process
// dies, so a killed process's steps are free at once, and a sleeping laptop's are never taken.
type owners string

// join locks a new file for this process. It first tidies away the files of processes that were killed.
func (o owners) join() (*os.File, error) {
	others, err := os.ReadDir(string(o))
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		o.alive(other.Name())
	}
	return o.lock(rand.Text())
}

// lock takes a shared lock on a file, which it creates if need be. The lock lasts until the file is closed.
func (o owners) lock(name string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(string(o), name), os.O_CREATE|os.O_RDONLY, 0o666)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// alive may have tidied the file away just before it was locked.
	if _, err := os.Stat(file.Name()); errors.Is(err, fs.ErrNotExist) {
		file.Close()
		return o.lock(name)
	}
	return file, nil
}

// runLock names the file that is locked while any process drives a run.
func runLock(id jobs.RunID) string { return "run " + id.Group + " " + id.Cycle }

// alive tells whether any process holds a file's lock, and removes the file if none does. It says yes when in doubt,
// since a wrong no would run a step twice.
func (o owners) alive(owner string) bool {
	file, err := os.Open(filepath.Join(string(o), owner))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return true
	}
	_ = os.Remove(file.Name()) // another process may have tidied it first
	return false
}

// release unlocks a file, and removes it unless another process holds it too.
func (o owners) release(lock *os.File) {
	lock.Close()
	o.alive(filepath.Base(lock.Name()))
}
