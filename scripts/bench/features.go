package main

import (
	"fmt"
	"strings"
)

// workbench is a trial with the data in the table source, of the database dw.
type workbench struct {
	*trial
	dw, other string
	verify    bool
}

// features times what a plain load does not. It is written for the columns of the mixed data.
func features(b *bench, verify bool) error {
	if b.shape.name != "mixed" {
		return nil
	}
	t := b.newTrial()
	w := workbench{trial: t, dw: t.postgresDatabase("dw"), other: t.postgresDatabase("other"), verify: verify}
	t.fillSource(w.dw, "source")
	for _, feature := range []func(){
		w.formats, w.cleansing, w.audits, w.matches, w.merges, w.rollbacks, w.increment, w.update,
	} {
		feature()
		w.dropResults()
	}
	return t.end()
}

func (w workbench) sql(statements ...string) { w.run(psql(w.dw, statements...)...) }

// dropResults also drops Weir's record of who wrote the table ours, which would keep the next group from writing it.
func (w workbench) dropResults() {
	w.sql("drop table if exists ours, peer, weir_receipts, weir_writers")
}

func (w workbench) timeSQL(work, peer string, statements ...string) {
	w.time(work, peer, psql(w.dw, statements...)...)
}

func (w workbench) defineStep(group, step string) {
	w.define(map[string]string{"dw": w.dw, "other": w.other}, map[string]string{
		group: strings.Join(strings.Fields(step), " "),
	})
}

func (w workbench) timeStep(work, group string, day int, step string) {
	w.defineStep(group, step)
	w.timeWeir(work, group, day)
}

// sameRows compares two tables in the data's columns.
func (w workbench) sameRows(a, b string) {
	if w.verify {
		w.same(w.shape.postgresDigest(w.dw, a), w.shape.postgresDigest(w.dw, b))
	}
}

func (w workbench) sameResult(a, b string) {
	if w.verify {
		const digest = "select count(*), sum(hash_record_extended(found, 0)) from (%s) found"
		w.same(psql(w.dw, fmt.Sprintf(digest, a)), psql(w.dw, fmt.Sprintf(digest, b)))
	}
}

// staged gives the statements that copy a file into the temporary table batch, followed by the given ones.
func (w workbench) staged(file string, statements ...string) []string {
	return append([]string{"create temporary table batch (like source)",
		fmt.Sprintf(`\copy batch from '%s' csv header`, file), "analyze batch"}, statements...)
}

func (w workbench) cleansing() {
	const work = "Load with 4 expressions, a lookup, a filter and a rule"
	w.sql("create table callers as select caller, min(id) as account from source where id % 20 = 0 group by caller",
		"analyze callers")
	w.timeSQL(work, `\copy, then SQL`, w.staged(dataFile, `create table peer as
		select id, upper(trim(region)) as region, to_char(started, 'YYYYMM') as month, seconds, round(seconds * 0.0025, 2)::decimal(12,2) as charge,
			coalesce(note, 'none') as note, coalesce(account, -1) as account
		from batch left join callers using (caller) where seconds > 0`)...)
	w.timeStep(work, "cleanse", 1, `load: {from: {file: `+dataFile+`}, to: {connection: dw, table: ours}, columns: {id: int,
		region: {type: text, expr: upper(trim(region))}, month: {type: text, expr: "format_date(timestamp(field('started')), 'YYYYMM')"}, seconds: int,
		charge: {type: "decimal(12,2)", expr: "round(seconds * 0.0025, 2)"}, note: {type: text, expr: "note ?? 'none'"},
		account: {type: int, from: caller, lookup: {table: callers, key: caller, value: account}}}, filter: seconds > 0, rules: [charge <= 9]}`)
	w.sameResult("table peer", "select id, region, month, seconds, charge, note, account from ours")
}

// audits needs no comparison of the checks' results: if one failed, weir run would not exit with 0.
func (w workbench) audits() {
	const checking, reporting, audit = "8 checks", "A report with subtotals", "audit: {connection: dw, table: source, %s}"
	w.sql("create table regions as select distinct region from source", "analyze regions")
	known := "'" + strings.Join(regions, "', '") + "'"
	w.timeSQL(checking, "a query each",
		"select count(*) from source where id is null or caller is null",
		"select count(*) from (select from source group by id having count(*) > 1) repeated",
		"select count(*) from source where region not in ("+known+")",
		"select count(*) from source where not exists (select from regions where regions.region = source.region)",
		"select count(*) from source where amount not between 0 and 500",
		"select count(*) from source where seconds not between 0 and 3600",
		"select count(*) from source",
		"select region, sum(amount) from source group by rollup (region)")
	w.timeStep(checking, "check", 1, fmt.Sprintf(audit, fmt.Sprintf(`checks: [not_null: [id, caller], unique: [id],
		accepted_values: {column: region, values: [%s]}, relationships: {column: region, to: regions, field: region},
		range: {column: amount, min: 0, max: 500}, range: {column: seconds, min: 0, max: 3600}, row_count: {min: %d, max: %[2]d},
		{name: revenue, metric: {value: sum(amount), by: [region], min: 1}}]`, known, w.rows)))

	w.timeSQL(reporting, "grouping sets", "select region, roaming, billed_on, "+
		"sum(amount) from source group by rollup (region, roaming), rollup (billed_on)")
	w.timeStep(reporting, "report", 1, fmt.Sprintf(audit,
		"reports: [{name: revenue, rows: [region, roaming], columns: billed_on, value: sum(amount)}]"))
	if w.verify {
		total, _ := w.run(psql(w.dw, "select trim_scale(sum(amount)) from source")...)
		w.expectPart(total, w.weir, "evidence", "report/2026-11-01/report", "--json")
	}

	w.defineStep("gate", fmt.Sprintf(audit, "review: always, checks: [not_null: [id]]"))
	w.time("A gate, with the fingerprint of every row", weir,
		untilGate(w.weir, "run", "gate", "--cycle", "2026-11-01")...)
}

func (w workbench) matches() {
	for i, list := range []struct {
		name  string
		every int
	}{{"one row in 2,000", 2000}, {"every other row", 2}} {
		work := "match with a list of " + list.name
		w.sql(fmt.Sprintf("create table list as select id, caller, started from source where id %% %d = 0", list.every),
			"vacuum analyze list")
		w.timeSQL(work, "a join", "create table peer as select source.id as source_id, "+
			"list.id as list_id from source join list using (caller, started)")
		w.timeStep(work, fmt.Sprint("match", i), 1, `match: {from: {connection: dw, table: source, id: id}, against: {connection: dw, table: list, id: id},
			on: [caller, started], to: {connection: dw, table: ours}}`)
		w.sameResult("table peer", "select source_id, list_id from ours")
		w.sql("drop table list")
		w.dropResults()
	}
}

func (w workbench) update() {
	const work = "update of one row in 6"
	w.sql("create table peer as table source", "create table ours as table source", "vacuum analyze peer, ours")
	w.timeSQL(work, "UPDATE", "update peer set amount = round(amount * 1.06, 2) where region = 'North'")
	w.timeStep(work, "update", 1, `update: {to: {connection: dw, table: ours}, rules: [{set: {amount: `+
		`"round(amount * 1.06, 2)"}, where: region = 'North'}]}`)
	w.sameRows("peer", "ours")
}

// untilGate wraps a command that should stop at a gate.
func untilGate(command ...string) []string {
	return append([]string{"sh", "-c", `"$@"; test $? = 3`, "sh"}, command...)
}

func (t *trial) expectPart(want string, command ...string) {
	if got, _ := t.run(command...); t.err == nil && !strings.Contains(got, want) {
		t.err = fmt.Errorf("%s should print %s, and printed %.1000s", strings.Join(command, " "), want, got)
	}
}
