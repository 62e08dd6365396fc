package browser

import (
	"strings"
	"testing"
)

const (
	peopleProject = `name: people
four_eyes: false
connections: {dw: "sqlite:dw.db"}
groups:
  daily:
    steps:
      - name: land
        layer: interface
        load:
          from: {file: in.csv}
          to: {connection: dw, table: people}
          mode: sync
          key: [id]
          columns: {id: int, name: text, city: text, phone: text}
        checks:
          - {not_null: [city], hide: [phone]}
  screening:
    steps:
      - name: screen
        match:
          from: {connection: dw, table: people, id: id, fields: [name]}
          against: {connection: dw, table: people, id: id}
          on: [name]
          to: {connection: dw, table: hits}
      - name: sign
        for_each: {desk: [risk, legal]}
        audit: {connection: dw, table: hits, review: always, checks: [row_count: {min: 1}]}
`
	firstPeople  = "id,name,city,phone\n1,One,Wuhu,555-01\n2,Two,Hefei,555-02\n3,Three,Hefei,555-03\n4,Four,Wuhu,555-04\n"
	secondPeople = "id,name,city,phone\n1,One,Bengbu,555-11\n2,Two,,555-02\n4,Four,Wuhu,555-04\n5," + markup + ",Wuhu,555-05\n"
	peopleRun    = "/runs/daily/2026-11-30"
)

func people(t *testing.T) *project {
	p := newProject(t, map[string]string{"weir.yaml": peopleProject, "in.csv": firstPeople})
	p.weir("run", "daily", "--cycle", "2026-11-29")
	return p
}

func TestAGateShowsAChangeOfLayout(t *testing.T) {
	t.Parallel()
	p := people(t)
	p.write("in.csv", "id,name,City,phone,"+markup+"\n1,One,,555-01,\n2,Two,Hefei,555-02,\n3,Three,Hefei,555-03,\n")
	p.weir("run", "daily", "--cycle", "2026-11-30")
	b := p.serve().signIn("desk", "auditor")
	b.open(peopleRun + "/steps/land.checks/gate")
	b.sees("changes of layout", "in.csv has renamed the column city to City", "in.csv has gained the column "+markup)
	b.lacks("main img, body script")
	b.check("gate-layout")
}

func TestAGateShowsWhatItsHeldRowsWouldChange(t *testing.T) {
	t.Parallel()
	p := people(t)
	p.write("in.csv", secondPeople)
	p.weir("run", "daily", "--cycle", "2026-11-30")
	b := p.serve().signIn("desk", "auditor")
	b.open(peopleRun)
	b.sees("The rows of land are held until land.checks passes", "load · rows held", "4 of those loaded are not in their tables")
	b.check("run-held")
	b.open(peopleRun + "/steps/land")
	b.sees("No reader sees this step’s rows yet")
	b.check("step-held")

	b.press("See land.checks")
	b.sees("Held rows", "row changes held", "Held until land.checks passes", "hidden: phone", "weir query daily/2026-11-30/land.checks SQL")
	if counts := b.text("#held > .scroll td"); counts != "1\n2\n1" {
		t.Errorf("the counts are %q", counts)
	}
	want := strings.Join([]string{
		"change\tid\told city\t\tnew city\tname",
		"update\t1\tWuhu\t→\tBengbu\tOne",
		"update\t2\tHefei\t→\tNULL\tTwo",
		"delete\t3\tHefei\t\t\tThree",
		"insert\t5\t\t\tWuhu\t" + markup,
	}, "\n")
	if sample := b.text(".sample tr"); sample != want {
		t.Errorf("the sample is\n%s", sample)
	}
	report := evaluate[string](b, `fetch(%s).then((answer) => answer.text())`, peopleRun+"/steps/land.checks/report.html")
	if strings.Contains(b.text("body")+report, "555-") || !strings.Contains(report, "held until land.checks passes") || !strings.Contains(report, "Bengbu") {
		t.Errorf("a phone number shows, or the report lacks the held rows:\n%s", report)
	}
	b.lacks("main img, body script")
	b.checkAs("gate-held", phone, wide)

	b.fill("[name=note]", "The city is unknown")
	b.press("Approve")
	b.awaits("Published rows")
	b.sees("row changes published", "Published by land.checks")
	b.check("gate-published")
	b.open(peopleRun)
	b.sees("loaded 4 rows into people", "Published by land.checks")
}

func TestHeldMatchesAndTheAuditThatOnlyPublishes(t *testing.T) {
	t.Parallel()
	const run = "/runs/screening/2026-11-30"
	p := people(t)
	p.weir("run", "screening", "--cycle", "2026-11-30")
	b := p.serve().signIn("desk", "auditor")
	b.open(run + "/steps/screen/matches")
	b.sees("These results are held", "Held until sign.risk, sign.legal, sign.publish pass")
	b.check("matches-held")
	for _, gate := range []string{"sign.risk", "sign.legal"} {
		b.open(run + "/steps/" + gate + "/gate")
		b.sees("Held rows")
		b.press("Approve")
	}
	b.open(run + "/steps/sign.publish/gate")
	b.awaits("Published the held rows")
	b.sees("no checks of its own", "Published by sign.publish")
	b.check("gate-publisher")
	b.open(run + "/steps/screen/matches")
	b.sees("Three")
}

func TestEditingALoadsChecks(t *testing.T) {
	t.Parallel()
	const step = "/groups/daily/steps/0"
	p := people(t)
	b := p.serve().signIn("builder", "admin")
	b.open("/catalogue/table?connection=dw&name=people")
	b.sees("Its rows are held until land.checks passes", "Audits the rows that land wrote")
	b.open("/definitions/edit?path=groups&path=daily")
	b.sees("1 check, in land.checks")
	b.do("open " + step)
	b.set("add "+step+"/checks", "unique")
	b.press("Add check")
	b.press("Review changes")
	if problem := b.text(`[aria-label="Checks"] .problem`); problem == "" {
		t.Errorf("the empty check has no problem beside it:\n%s", b.text("body"))
	}
	b.set(step+"/checks/1/unique", "name")
	b.set(step+"/checks/1/severity", "warn")
	b.set(step+"/load/hold", "false")
	b.press("Browse tables")
	if got := evaluate[string](b, `[...document.getElementsByName(%s)[0].list.options].map((o) => o.value).join()`, step+"/checks/1/unique"); !strings.HasPrefix(got, "id,name,city,phone") {
		t.Errorf("the check's columns are offered as %s", got)
	}
	b.check("edit-checks")
	b.press("Review changes")
	b.press("Save")
	p.weir("pull")
	for _, want := range []string{"hold: false", "unique: [name]"} {
		if written := p.read("weir.yaml"); !strings.Contains(written, want) {
			t.Errorf("%q is not in\n%s", want, written)
		}
	}
	if said := p.weir("validate"); strings.Contains(said, "rows of land") || !strings.Contains(said, "screening: The rows of screen are held") {
		t.Errorf("validate says:\n%s", said)
	}
}
