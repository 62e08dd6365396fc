package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Update mends rows in place, by rules that run in order in one transaction.
type Update struct {
	// To is the database, and what the rules have in common.
	To UpdateTarget `json:"to"`
	// Rules each see what the ones before them have done.
	Rules []UpdateRule `json:"rules"`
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
	Where string `json:"where,omitempty"`
}

// UpdateRule is one change.
type UpdateRule struct {
	// Name stands for the rule in the log and the result. Default: its number.
	Name string `json:"name,omitempty"`
	// Table is the one to change. Default: that of to.
	Table string `json:"table,omitempty"`
	// Set gives each column its new value, in SQL: trim(name), 'unknown' or null.
	Set map[string]*Scalar `json:"set"`
	// Where is SQL that picks the rows. Default: all.
	Where string `json:"where,omitempty"`
}

// Columns lists those that the rule sets.
func (r UpdateRule) Columns() []string { return slices.Sorted(maps.Keys(r.Set)) }

func (p *parser) resolveUpdate(n *node, update *Update) {
	if len(update.Rules) == 0 {
		p.fault(n.get("rules"), "update needs a rule, such as {set: {name: trim(name)}}")
	}
	names := nameSet{}
	for i := range update.Rules {
		rule, at := &update.Rules[i], n.get("rules").item(i)
		rule.Name, rule.Table = cmp.Or(rule.Name, "rule "+strconv.Itoa(i+1)), cmp.Or(rule.Table, update.To.Table)
		p.distinct(names, at.get("name"), "rule", rule.Name)
		if rule.Table == "" && !n.get("to").faulty {
			p.fault(at, "a rule needs a table, unless to names one")
		}
		if len(rule.Set) == 0 {
			p.fault(at.get("set"), "set needs a column and its new value, such as name: trim(name)")
		}
	}
}

// numberByMistake matches a date, a month or a code with a leading zero.
var numberByMistake = regexp.MustCompile(`^\s*(\d+([-/]\d+){2}|\d{4}-\d\d|0\d+)\s*$`)

func (p *parser) checkUpdate(n *node, update *Update, macros calendar.Macros) {
	to := n.get("to")
	engines := p.database(to.get("connection"), update.To.Connection)
	p.checkTableAndWhere(to, update.To.Table, update.To.Where, engines, macros)
	for i, rule := range update.Rules {
		at, columns := n.get("rules").item(i), nameSet{}
		p.checkTableAndWhere(at, rule.Table, rule.Where, engines, macros)
		for _, column := range rule.Columns() {
			p.distinct(columns, at.get("set").key(column), "column", column)
			switch value := rule.Set[column]; {
			case value == nil && at.get("set", column).text == "":
				p.fault(at.get("set").key(column), "%s has no value; to clear it, write null", column)
			case value == nil:
			case strings.TrimSpace(string(*value)) == "":
				p.fault(at.get("set", column), `a value is SQL, so YAML's own quotes are not enough: for empty text, write "''"`)
			default:
				p.sql(at.get("set", column), string(*value), engines, macros, oneStatement)
				if text, _ := macros.Text(string(*value)); numberByMistake.MatchString(text) && !strings.Contains(string(*value), "params.") {
					p.fault(at.get("set", column), `a value is SQL, which would take this for a number; for text or a date, write "'%s'"`, *value)
				}
			}
		}
	}
	if update.Undo != "" {
		p.sql(n.get("undo"), update.Undo, engines, macros, someStatements(sqltext.SplitTransaction))
	}
}

func (p *parser) checkTableAndWhere(n *node, table, where string, engines []string, macros calendar.Macros) {
	if n.has("table") && p.filled(n, "table", table) {
		p.template(n.get("table"), table, macros.Name)
	}
	if n.has("where") {
		p.sql(n.get("where"), where, engines, macros, oneStatement)
	}
}
