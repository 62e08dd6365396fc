package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxProblems = 1000
	maxMessage  = 1000
)

// Problem is one fault in the definitions. Line and Column count from 1.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message)
}

// Problems is the error for invalid definitions. It prints one problem a line.
type Problems []Problem

func (list Problems) Error() string {
	lines := make([]string, len(list))
	for i, problem := range list {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// Position is a place in a file.
type Position struct {
	file         string
	line, column int
}

func (at Position) String() string { return fmt.Sprintf("%s:%d:%d", at.file, at.line, at.column) }

// PositionIn returns the place of a byte offset in the text of a file.
func PositionIn(file, text string, offset int) Position {
	before := text[:offset]
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	return Position{file, 1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(lastLine)}
}

// Report collects the problems of a set of files. A task or an anchor that is used many times has each of its problems
// listed once.
type Report struct {
	mainFile string
	problems Problems
	seen     map[Problem]bool
	// lines has the text of each YAML file, in which a problem within a value is located.
	lines     map[string][]string
	yamlBytes int
	tooLarge  bool
}

// NewReport returns an empty report, which will list the problems of mainFile before those of other files.
func NewReport(mainFile string) *Report {
	return &Report{mainFile: mainFile, seen: map[Problem]bool{}, lines: map[string][]string{}}
}

// Add reports a problem that belongs to no node.
func (r *Report) Add(at Position, format string, args ...any) {
	if r.Full() {
		return
	}
	message := fmt.Sprintf(format, args...)
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage/2]+" … "+message[len(message)-maxMessage/2:], "")
	}
	problem := Problem{File: at.file, Line: max(at.line, 1), Column: max(at.column, 1), Message: message}
	if !r.seen[problem] {
		r.seen[problem] = true
		r.problems = append(r.problems, problem)
	}
}

// Count is the number of problems so far.
func (r *Report) Count() int { return len(r.problems) }

// Full is true once there are so many problems that further ones are dropped.
func (r *Report) Full() bool { return len(r.problems) >= maxProblems }

// SetTooLarge notes that the files have passed a limit on their size, so that costly checks are left out from now on.
func (r *Report) SetTooLarge() { r.tooLarge = true }

// TooLarge is true once the files have passed a limit on their size.
func (r *Report) TooLarge() bool { return r.tooLarge }

// Err returns the problems in the order of the files, or nil if there are none.
func (r *Report) Err() error {
	if len(r.problems) == 0 {
		return nil
	}
	order := func(file string) string {
		if file == r.mainFile {
			return ""
		}
		return file
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(order(a.File), order(b.File)), a.Line-b.Line, a.Column-b.Column)
	})
	if r.Full() {
		stopped := fmt.Sprintf("checking stopped after %d problems", maxProblems)
		return append(r.problems, Problem{r.mainFile, 1, 1, stopped})
	}
	return r.problems
}
