// Command bench times a built weir beside other tools, and verifies that the results are equal. make bench runs it.
//
// It makes and drops databases of its own on the servers. A peer that is not on PATH is left out, and named.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// bench holds the settings, and describes the data that is being timed now.
type bench struct {
	weir, postgres, mysql string
	runs                  int
	// dir holds the data, and a folder for each trial.
	dir         string
	shape       shape
	rows        int
	comparisons []*comparison
	// missing names the peers that are not installed.
	missing []string
}

// part is one trial of some comparisons. Only the first trial verifies the results.
type part func(b *bench, verify bool) error

var (
	dataParts = map[string]part{
		"postgres": filesIntoPostgres, "copy": postgresToPostgres, "inside": insidePostgres,
		"mysql": throughMySQL, "sqlite": filesIntoSQLite, "features": features, "parquet": parquetIntoPostgres,
	}
	otherParts = map[string]part{"chain": chain, "scale": scale, "report": yearsReport, "models": models}
)

func main() {
	var b bench
	flag.StringVar(&b.weir, "weir", "weir", "the weir `binary`")
	flag.StringVar(&b.postgres, "postgres", os.Getenv("WEIR_TEST_POSTGRES"), "the `URL` of a PostgreSQL server")
	flag.StringVar(&b.mysql, "mysql", os.Getenv("WEIR_TEST_MYSQL"),
		"the `URL` of a MariaDB or MySQL server; pgloader reads only MariaDB")
	flag.IntVar(&b.runs, "runs", 3, "runs to take the median of")
	rows := flag.String("rows", "10000,2000000,20000000", "the `sizes` of the data")
	kinds := flag.String("shapes", "narrow,mixed,wide", "the `shapes` of the data")
	only := flag.String("only", "postgres,copy,mysql,sqlite,chain",
		"the `parts` to run; there are also parquet, inside, features, models, scale and report")
	flag.Parse()
	if err := b.run(strings.Split(*only, ","), strings.Split(*kinds, ","), strings.Split(*rows, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(only, kinds, sizes []string) (err error) {
	for _, name := range only {
		if dataParts[name] == nil && otherParts[name] == nil {
			return fmt.Errorf("there is no part %q", name)
		}
	}
	if b.weir, err = exec.LookPath(b.weir); err != nil {
		return err
	}
	if b.weir, err = filepath.Abs(b.weir); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "weir-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	fmt.Printf("Medians of %d runs, on %d cores\n", b.runs, runtime.NumCPU())
	if err := b.runParts("With no data", otherParts, only); err != nil {
		return err
	}
	for _, size := range sizes {
		for _, kind := range kinds {
			if err := b.runOn(kind, size, only); err != nil {
				return err
			}
		}
	}
	if len(b.missing) > 0 {
		fmt.Println("\nNot installed, and so not timed:", strings.Join(b.missing, ", "))
	}
	return nil
}

func (b *bench) runOn(kind, size string, only []string) (err error) {
	if !slices.ContainsFunc(only, func(name string) bool { return dataParts[name] != nil }) {
		return nil
	}
	at := slices.IndexFunc(shapes, func(s shape) bool { return s.name == kind })
	if at < 0 {
		return fmt.Errorf("there is no shape %q", kind)
	}
	if b.rows, err = strconv.Atoi(size); err != nil || b.rows < 1 || b.runs < 1 {
		return errors.New("-rows and -runs need whole numbers, 1 or more")
	}
	b.shape = shapes[at]
	bytes, err := b.shape.writeFile(filepath.Join(b.dir, filepath.Base(dataFile)), b.rows)
	if err != nil {
		return err
	}
	return b.runParts(fmt.Sprintf("%d %s rows (%.1f MB)", b.rows, kind, float64(bytes)/1e6), dataParts, only)
}

func (b *bench) runParts(title string, parts map[string]part, only []string) error {
	b.comparisons = nil
	for _, name := range only {
		for run := 0; parts[name] != nil && run < b.runs; run++ {
			if err := parts[name](b, run == 0); err != nil {
				return fmt.Errorf("%s: %s: %w", title, name, err)
			}
		}
	}
	return report(title, b.comparisons)
}

// has tells whether a peer is installed.
func (b *bench) has(program string) bool {
	_, err := exec.LookPath(program)
	if err != nil && !slices.Contains(b.missing, program) {
		b.missing = append(b.missing, program)
	}
	return err == nil
}
