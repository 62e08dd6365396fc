package guards

import (
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	_ "github.com/weir-etl/weir/shared/steps/kinds"
)

const fullAudit = `
name: test
connections: {dw: "sqlite:dw", billing: "sqlite:billing"}
checks:
  large: {params: {floor: {type: int, default: 5}}, rows: "select 1 from t where a > {{params.floor}}"}
groups:
  daily:
    steps:
      - name: review
        audit:
          connection: dw
          table: t
          approvers: [user:cfo, group:finance]
          approvals: 2
          remind: 1h
          hide: [phone]
          reports: [{name: mix, rows: [region]}]
          checks:
            - {name: total, metric: {value: sum(a), change: {within: 5%}}}
            - {name: books, reconcile: {left: {sql: select 1}, right: {connection: billing, sql: select 1}}}
            - {name: big, check: large}
            - {name: late, category: timing,
               rows: "select 1 from faults where kind = '{{check}}' and area = '{{category}}'"}
            - {name: grave, rows: "select 1 from faults where level = '{{severity}}'"}
            - {name: filled, category: basics, message: Empty, not_null: [a]}
`

func TestWhatWeakensAnAudit(t *testing.T) {
	define := func(text string) definedAudit {
		project, err := spec.Parse(spec.Files{spec.MainFile: text}, "")
		if err != nil {
			t.Fatal(err)
		}
		v, err := state.VersionOf("", nil, project)
		if err != nil {
			t.Fatal(err)
		}
		return definedAudit{version: v, id: jobs.RunID{Group: "daily", Cycle: "2026-11-30"}.Step("review")}
	}
	for _, c := range [][3]string{
		{"approvals: 2", "", "fewer approvals"},
		{"user:cfo", "user:ceo", "approvers were changed"},
		{"approvers: [user:cfo, group:finance]", "", "approvers were changed"},
		{"[phone]", "[phone, name]", "more columns were hidden"},
		{"name: big,", "name: big, hide: a,", "check big"},
		{"reports: [{name: mix, rows: [region]}]", "", "report mix"},
		{"rows: [region]", "rows: [region], outliers: {previous: 50%}", "report mix"},
		{"sqlite:billing", "sqlite:copy", "check books"},
		{"connection: billing", "connection: dw", "check books"},
		{"name: total", "name: renamed", "check total"},
		{"within: 5%", "within: 50%", "check total"},
		{"default: 5", "default: 500", "check big"},
		{"check: large", "check: large, with: {floor: 9}", "check big"},
		{"name: late", "name: tardy", "check late"},
		{"category: timing", "category: clocks", "check late"},
		{"name: grave,", "name: grave, severity: error,", "check grave"},
		{"type: int, default: 5", "type: text, default: 5", "check big"},
		{"table: t", "table: u", "its table was changed"},
		{"table: t", "table: t\n          where: a > 0", "its where was changed"},
		{"- name: review", "- name: review\n        host: elsewhere", "its host was changed"},
		{"name: test", "name: test\ntimezone: Asia/Tokyo", "its time zone was changed"},

		{
			"name: filled, category: basics, message: Empty",
			"name: full, category: other, severity: error, message: Void",
			"",
		},
		{"approvals: 2", "approvals: 3", ""},
		{"user:cfo, group:finance", "group:finance, user:cfo", ""},
		{"remind: 1h", "remind: 2h", ""},
		{"hide: [phone]", "", ""},
		{"name: big,", "name: big, hide: PHONE,", ""},
		{"reports: [", "reports: [{name: more}, ", ""},
	} {
		old, replacement, want := c[0], c[1], c[2]
		edited := strings.Replace(fullAudit, old, replacement, 1)
		got := strings.Join(weakenings(define(fullAudit), define(edited)), "; ")
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s as %q: got %q, want %q", old, replacement, got, want)
		}
	}
}
