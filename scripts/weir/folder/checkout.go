package folder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
)

const (
	gitTimeout = 10 * time.Second
	// digestedBytes is how much of a changed file is read. Its size stands for the rest.
	digestedBytes = 4 << 20
)

// scriptEndings tell a script that is not marked as executable.
var scriptEndings = []string{".sh", ".bash", ".py", ".sql", ".r", ".rb", ".pl", ".js", ".ts", ".awk", ".ps1"}

// Checkout asks git about the folder. It is zero if git is missing, or knows no commit that the folder belongs to.
func (p *Project) Checkout(ctx context.Context) ledger.Checkout {
	dir, root, found := findRepository(p.Dir)
	if !found {
		return ledger.Checkout{}
	}
	status, err := gitStatus(ctx, dir)
	if err != nil {
		return ledger.Checkout{}
	}
	var checkout ledger.Checkout
	var changes []change
	for line := range strings.SplitSeq(status, "\x00") {
		switch kind, rest, _ := strings.Cut(line, " "); {
		case strings.HasPrefix(rest, "branch.oid ") && kind == "#":
			checkout.Commit = strings.TrimPrefix(rest, "branch.oid ")
		case kind == "!" && isWithin(dir, filepath.Join(root, rest)):
			// The repository ignores the whole folder, so its commit says nothing of it.
			return ledger.Checkout{}
		case fieldsBeforeName[kind] > 0:
			name := strings.SplitN(line, " ", fieldsBeforeName[kind]+1)[fieldsBeforeName[kind]]
			changes = append(changes, change{name: name, file: filepath.Join(root, name), tracked: kind != "?"})
		}
	}
	if checkout.Commit == "(initial)" {
		return ledger.Checkout{}
	}
	if len(changes) > 0 {
		data := p.dataFiles(dir)
		changes = slices.DeleteFunc(changes, func(c change) bool { return data.has(c.file) && !c.hasScriptEnding() })
	}
	checkout.Dirty = len(changes) > 0
	checkout.Changes = digest(changes)
	return checkout
}

// fieldsBeforeName is for the lines of git's status that tell of a changed, an unmerged and an untracked file.
var fieldsBeforeName = map[string]int{"1": 8, "u": 10, "?": 1}

// findRepository returns the real path of a folder, and that of the checkout which it lies in.
func findRepository(folder string) (dir, root string, found bool) {
	dir, err := filepath.Abs(folder)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", "", false
	}
	for root = dir; ; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil || root == filepath.Dir(root) {
			return dir, root, err == nil
		}
	}
}

// gitStatus lists what differs from the commit in a folder. It writes nothing, and runs no program that the
// repository's own settings name: no hook, file monitor or filter.
func gitStatus(ctx context.Context, dir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	settings := [][2]string{{"core.fsmonitor", "false"}, {"core.hooksPath", os.DevNull}}
	git := func(arguments ...string) (string, error) {
		command := exec.CommandContext(ctx, "git", arguments...)
		command.Dir = dir
		// A hook that calls weir has variables that lead to its own repository.
		command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
			return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_GLOBAL=")
		})
		command.Env = append(command.Env, "GIT_OPTIONAL_LOCKS=0", fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)))
		for i, setting := range settings {
			command.Env = append(command.Env,
				fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
		}
		output, err := command.Output()
		return string(output), err
	}
	// It fails if there is no filter.
	filters, _ := git("config", "--local", "--includes", "--name-only", "--get-regexp", `^filter\.`)
	for name := range strings.Lines(filters) {
		settings = append(settings, [2]string{strings.TrimSuffix(name, "\n"), ""})
	}
	// A git before 2.31 does not read settings from variables.
	return git("-c", "core.fsmonitor=", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty",
		"--", ".", ":(exclude).weir")
}

// change is a file that is not as the commit has it. Its name is the one in the repository.
type change struct {
	name, file string
	tracked    bool
}

func (c change) hasScriptEnding() bool {
	return slices.Contains(scriptEndings, strings.ToLower(path.Ext(c.name)))
}

// digest names the contents of the changed files. Of those that git does not track it takes only scripts, or a log
// that grows in the folder would make an entry in the ledger at every look.
func digest(changes []change) string {
	hash := sha256.New()
	counted := false
	for _, c := range changes {
		info, err := os.Stat(c.file)
		regular := err == nil && info.Mode().IsRegular()
		isScript := c.hasScriptEnding() || regular && info.Mode()&0o100 != 0
		if !c.tracked && !isScript {
			continue
		}
		counted = true
		fmt.Fprintf(hash, "%s\x00", c.name)
		if regular {
			fmt.Fprintf(hash, "%d\x00", info.Size())
			copyStart(hash, c.file)
		}
	}
	if !counted {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// copyStart copies nothing of a file that cannot be read, which is then known by its name and size.
func copyStart(to io.Writer, name string) {
	if file, err := os.Open(name); err == nil {
		defer file.Close()
		_, _ = io.CopyN(to, file, digestedBytes)
	}
}

func isWithin(file, folder string) bool {
	relative, err := filepath.Rel(folder, file)
	return err == nil && filepath.IsLocal(relative)
}
