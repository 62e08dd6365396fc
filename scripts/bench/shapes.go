package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

// shape is a kind of table.
type shape struct {
	name    string
	columns []column
	// write adds one line of CSV.
	write func(out io.Writer, id int, random *rand.Rand)
}

// column has one of Weir's types.
type column struct{ name, kind string }

var shapes = []shape{
	{"narrow", []column{{"id", "int"}, {"account", "int"}, {"units", "int"}, {"amount", "decimal(12,2)"}}, writeNarrow},
	{"mixed", []column{
		{"id", "int"}, {"caller", "text"}, {"region", "text"}, {"started", "timestamp"}, {"billed_on", "date"},
		{"seconds", "int"}, {"amount", "decimal(12,2)"}, {"roaming", "bool"}, {"note", "text"},
	}, writeMixed},
	{"wide", []column{
		{"id", "int"}, {"ticket", "text"}, {"region", "text"}, {"street", "text"},
		{"channel", "text"}, {"product", "text"},
		{"subject", "text"}, {"complaint", "text"}, {"reply", "text"}, {"outcome", "text"},
		{"team", "text"}, {"remark", "text"},
	}, writeWide},
}

var (
	regions = []string{"North", "South", "East", "West", "合肥", "芜湖"}
	notes   = []string{"local call", "long distance", "voice mail", `"dropped, redialled"`, `"plan ""Family"""`, ""}
	phrases = []string{
		"信号时有时无", "账单金额有误", `bill shows ""roaming""`, "no signal, twice", "请尽快回电", "router replaced", "已退款, 结案",
	}
	words = []string{"web", "营业厅", "hotline", "宽带", "mobile", "closed", "open"}
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

func writeNarrow(out io.Writer, id int, random *rand.Rand) {
	fmt.Fprintf(out, "%d,%d,%d,%d.%02d\n", id, random.IntN(1_000_000), random.IntN(1000),
		random.IntN(100_000), random.IntN(100))
}

func writeMixed(out io.Writer, id int, random *rand.Rand) {
	at := time.Date(2026, 11, 1, 0, 0, random.IntN(30*24*3600), 0, time.UTC)
	fmt.Fprintf(out, "%d,0%d,%s,%s,%s,%d,%d.%02d,%d,%s\n", id, 5510_000_000+random.Int64N(9_000_000),
		pick(random, regions),
		at.Format(time.DateTime), at.Format(time.DateOnly), random.IntN(3600),
		random.IntN(500), random.IntN(100), random.IntN(2), pick(random, notes))
}

func writeWide(out io.Writer, id int, random *rand.Rand) {
	fmt.Fprintf(out, "%d,T-%08x,%s,\"长江路%d号, %d室\",%s,%s,\"%s\",\"%s; %s\",\"%s\",%s,team %d,%s\n",
		id, random.Uint32(), pick(random, regions),
		random.IntN(900), random.IntN(2000), pick(random, words), pick(random, words),
		pick(random, phrases), pick(random, phrases), pick(random, phrases),
		pick(random, phrases), pick(random, words), random.IntN(40), pick(random, notes))
}

// list joins what describe makes of each column.
func (s shape) list(describe func(column) string) string {
	parts := make([]string, len(s.columns))
	for i, c := range s.columns {
		parts[i] = describe(c)
	}
	return strings.Join(parts, ", ")
}

func (s shape) names() string { return s.list(func(c column) string { return c.name }) }

// definitions gives a peer the columns that Weir makes, without its three stamps. types has those that SQL names
// otherwise.
func (s shape) definitions(types map[string]string) string {
	return s.list(func(c column) string {
		if native, ok := types[c.kind]; ok {
			return c.name + " " + native
		}
		return c.name + " " + c.kind
	})
}

// fileLoad is the YAML of a load of the data, short of its closing brace.
func (s shape) fileLoad(table string) string {
	return fmt.Sprintf("load: {from: {file: %s}, to: {connection: dw, table: %s}, columns: {%s}",
		dataFile, table, s.list(func(c column) string { return fmt.Sprintf("%s: %q", c.name, c.kind) }))
}

// dataFile is where the data is, seen from a trial's folder.
const dataFile = "../data.csv"

// writeFile writes the same rows every time.
func (s shape) writeFile(path string, rows int) (size int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	random := rand.New(rand.NewPCG(1, 2))
	fmt.Fprintln(out, strings.ReplaceAll(s.names(), " ", ""))
	for i := range rows {
		s.write(out, 100_000_000+i, random)
	}
	// Syncing keeps the writing of this file out of the first timing.
	if err := errors.Join(out.Flush(), file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	stat, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return stat.Size(), nil
}
