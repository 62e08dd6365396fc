package update

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
)

// Update mends the rows of tables by rules. They run in order, in one transaction.
type Update struct {
	// To is the database, and what the rules have in common.
	To UpdateTarget `json:"to"`
	// Rules each see what the ones before them have done.
	Rules []UpdateRule `json:"rules" form:"code"`
	// Undo is SQL that runs before the finished step is redone, and when it is rolled back.
	Undo string `json:"undo,omitempty"`
	// Repeatable says that doing the step twice is harmless, so that it may be redone with no undo.
	Repeatable bool `json:"repeatable,omitempty"`
}

// UpdateTarget is what an update may change.
type UpdateTarget struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is that of each rule that names none.
	Table string `json:"table,omitempty"`
	// Where is SQL that confines every rule, such as etl_cycle = '{{cycle}}'.
	Where string `json:"where,omitempty" form:"common"`
}

// UpdateRule is one change.
type UpdateRule struct {
	// Name stands for the rule in the log and the result. Default: its number.
	Name string `json:"name,omitempty" form:"common,inorder"`
	// Table is the one to change. Default: that of to.
	Table string `json:"table,omitempty" form:"rare"`
	// Set gives each column its new value, in SQL: trim(name), 'unknown' or null.
	// On a form: Each column, and its new value in SQL: trim(name), or 'unknown' in quotes. An empty value clears the
	// column.
	Set map[string]*spec.Scalar `json:"set" form:"code,columns"`
	// Where is SQL that picks the rows. Default: all.
	Where string `json:"where,omitempty" form:"common"`
}

// Columns lists those that the rule sets.
func (r UpdateRule) Columns() []string { return slices.Sorted(maps.Keys(r.Set)) }

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Update), Run: Run, RollBack: Run, Redo: Run, Held: Held}

// Kind implements spec.Definition.
func (*Update) Kind() spec.Kind { return "update" }

// Traits implements spec.Definition.
func (update *Update) Traits() spec.Traits {
	return spec.Traits{
		Transactional:   true,
		Undoable:        update.Undo != "",
		Repeatable:      update.Repeatable,
		WorksOnHeldRows: true,
		CountsRows:      true,
		CanBeTried:      true,
	}
}

// Uses implements spec.Definition.
func (update *Update) Uses() spec.Uses {
	to := update.To
	var tables []spec.TableUse
	for _, rule := range update.Rules {
		where := spec.Labelled("where", rule.Where)
		sets := strings.TrimSpace(rule.Name + " sets " + strings.Join(rule.Columns(), ", ") + " " + where)
		columns := func() (columns []spec.ColumnUse) {
			for _, name := range rule.Columns() {
				text := strings.TrimSpace("set to " + rule.value(name) + " " + where)
				// The value is made as this query's would be.
				query := "select " + rule.value(name) + "\nas " + name + " from " + rule.Table
				from := spec.ColumnInput{RowSource: spec.RowSource{Connection: to.Connection, Query: query}, Column: name}
				columns = append(columns, spec.ColumnUse{Name: name, Rule: text, Inputs: []spec.ColumnInput{from}})
			}
			return columns
		}
		tables = append(tables,
			spec.TableUse{Connection: to.Connection, Table: rule.Table, Listing: spec.Unlisted},
			spec.TableUse{
				Connection: to.Connection, Table: rule.Table, Writes: true,
				Details: []string{spec.Labelled("within", to.Where), sets}, Columns: columns,
			},
			spec.TableUse{Connection: to.Connection, SQL: rule.Where, Where: to.Where},
		)
		for _, name := range rule.Columns() {
			if value := rule.Set[name]; value != nil {
				tables = append(tables, spec.TableUse{Connection: to.Connection, SQL: string(*value)})
			}
		}
	}
	undo := spec.TableUse{Connection: to.Connection, SQL: update.Undo, Listing: spec.Unlisted}
	return spec.Uses{Tables: append(tables, undo)}
}

// Script implements spec.Scripted. It writes each rule as an UPDATE statement.
func (update *Update) Script() (connection, run, undo string) {
	for _, rule := range update.Rules {
		var set []string
		for _, column := range rule.Columns() {
			set = append(set, column+" = "+rule.value(column)+"\n")
		}
		run += fmt.Sprintf("update %s set %s where (%s\n) and (%s\n);",
			rule.Table, strings.Join(set, ", "), update.To.Where, rule.Where)
	}
	return update.To.Connection, run, update.Undo
}

// value is the SQL to which the rule sets a column.
func (r UpdateRule) value(column string) string {
	if value := r.Set[column]; value != nil {
		return string(*value)
	}
	return "null"
}

// Resolve implements spec.Resolver.
func (update *Update) Resolve(_ spec.Checker, n *decode.Node) {
	if len(update.Rules) == 0 {
		n.Get("rules").Fault("update needs a rule, such as {set: {name: trim(name)}}")
	}
	names := decode.Distinct{}
	for i := range update.Rules {
		rule, at := &update.Rules[i], n.Get("rules").Item(i)
		rule.Name, rule.Table = cmp.Or(rule.Name, "rule "+strconv.Itoa(i+1)), cmp.Or(rule.Table, update.To.Table)
		names.Add(at.Get("name"), "rule", rule.Name)
		if rule.Table == "" && !n.Get("to").Faulty() {
			at.Fault("a rule needs a table, unless to names one")
		}
		if len(rule.Set) == 0 {
			at.Get("set").Fault("set needs a column and its new value, such as name: trim(name)")
		}
	}
}

// numberByMistake matches a date, a month or a code with a leading zero.
var numberByMistake = regexp.MustCompile(`^\s*(\d+([-/]\d+){2}|\d{4}-\d\d|0\d+)\s*$`)

// Check implements spec.Definition.
func (update *Update) Check(c spec.Checker, n *decode.Node) {
	to := n.Get("to")
	engines := c.Database(to.Get("connection"), update.To.Connection)
	c.TableAndWhere(to, update.To.Table, update.To.Where, engines)
	for i, rule := range update.Rules {
		at, columns := n.Get("rules").Item(i), decode.Distinct{}
		c.TableAndWhere(at, rule.Table, rule.Where, engines)
		for _, column := range rule.Columns() {
			columns.Add(at.Get("set").Key(column), "column", column)
			switch value := rule.Set[column]; {
			case value == nil && at.Get("set", column).Text == "":
				at.Get("set").Key(column).Fault("%s has no value; to clear it, write null", column)
			case value == nil:
			case strings.TrimSpace(string(*value)) == "":
				at.Get("set", column).Fault(`a value is SQL, so YAML's own quotes are not enough: for empty text, ` +
					`write "''"`)
			default:
				c.Query(at.Get("set", column), string(*value), engines)
				if text, _ := c.Macros.Text(string(*value)); numberByMistake.MatchString(text) && !strings.Contains(string(*value), "params.") {
					at.Get("set", column).Fault(`a value is SQL, which would take this for a number; `+
						`for text or a date, write "'%s'"`, *value)
				}
			}
		}
	}
	if update.Undo != "" {
		c.Script(n.Get("undo"), update.Undo, engines, sqltext.SplitTransaction)
	}
}
