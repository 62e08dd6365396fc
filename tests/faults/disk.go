package faults

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/weir-etl/weir/tests/skip"
)

// addDisk makes a folder of the project, on a small disk in memory if this user may mount one.
func (t *Trial) addDisk(folder, name string) {
	dir := filepath.Join(t.Dir, folder)
	t.must(os.Mkdir(dir, 0o777))
	if exec.Command("mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", dir).Run() != nil {
		skip.MissingInPart(t, "full disks", "run make test as root on Linux, who can mount a small disk")
		return
	}
	t.Cleanup(func() { t.must(exec.Command("umount", "--lazy", dir).Run()) })
	t.disks = append(t.disks,
		Fault{Name: "fill " + name, Weight: 2, Strike: func(ctx context.Context, dice *rand.Rand) bool {
			return t.fill(ctx, dice, dir)
		}})
}

// Disks returns the faults of filling each disk.
func (t *Trial) Disks() []Fault { return t.disks }

// fill fills a disk for a while, and tells whether Weir reported that it was full.
func (t *Trial) fill(ctx context.Context, dice *rand.Rand, dir string) bool {
	filler, err := os.Create(filepath.Join(dir, "filler"))
	if err != nil {
		return false
	}
	defer os.Remove(filler.Name())
	defer filler.Close()
	before := len(t.Journal.since(0))
	block := make([]byte, 1<<20)
	for err == nil {
		_, err = filler.Write(block)
	}
	for range 20 {
		if !Sleep(ctx, 50*time.Millisecond) || diskIsFull.Match(t.Journal.since(before)) {
			break
		}
	}
	Sleep(ctx, time.Duration(Spread(dice, 1, 500))*time.Millisecond)
	return diskIsFull.Match(t.Journal.since(before))
}
