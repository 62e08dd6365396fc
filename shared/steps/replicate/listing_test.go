package replicate_test

import (
	"slices"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/kinds"
)

func (p *project) listed() *spec.Project {
	runner := kinds.New(kinds.Options{Dir: p.dir})
	defer func() { p.must(runner.Close()) }()
	defined, err := spec.ParseWith(p.Context(), spec.Files{spec.MainFile: nightly}, "", runner, nil)
	p.must(err)
	return defined
}

func TestAPatternPassesOverVirtualTables(t *testing.T) {
	p := &project{T: t, dir: t.TempDir()}
	// Weir's SQLite lacks the module, so the table is entered as another program would have left it.
	p.changeShop("create table ft_data (id)", "create table ft_content (id)", "create table ft_stat (id)", "pragma writable_schema = on",
		"insert into sqlite_schema values ('table', 'ft', 'ft', 0, 'CREATE VIRTUAL TABLE ft USING FTS5(body)')")
	var names []string
	for _, step := range p.listed().Groups["nightly"].Steps {
		names = append(names, step.Name)
	}
	if !slices.Equal(names, []string{"copy", "copy.ft_stat"}) {
		t.Errorf("the steps are %v", names)
	}
}

func TestASpaceIsPartOfATablesName(t *testing.T) {
	p := &project{T: t, dir: t.TempDir()}
	p.changeShop(`create table "Order Items" (id)`, "create table orderitems (id)")
	defined := p.listed()
	if accesses := defined.Accesses("nightly"); accesses[1].Writes.Overlap(accesses[2].Writes) {
		t.Errorf("two tables are taken for one: %v", accesses)
	}
	if live := defined.Redos("nightly")[1].Live; !slices.Equal(live, []string{"order items"}) {
		t.Errorf("a rerun is said to read %q", live)
	}
}
