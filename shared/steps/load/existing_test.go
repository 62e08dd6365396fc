package load_test

import (
	"fmt"
	"testing"
)

func TestTheOwnersNextIDIsFree(t *testing.T) {
	t.Parallel()
	s := onPostgres(t).beside(onSQLite(t))
	s.exec("create table private (id int, n int)", "insert into private values (1, 0), (2, 0)")
	s.crm.exec("create table elsewhere (id int, n int)", "insert into elsewhere values (1, 0), (2, 0)")
	s.write("in.csv", "id,n\n1,0\n2,0\n")
	for i, settings := range []string{
		"mode: append", "mode: replace", "mode: upsert, key: id", "mode: sync, key: id",
		"from: {connection: dw, table: private}", "from: {connection: dw, table: elsewhere}",
	} {
		table := fmt.Sprint("t", i)
		s.exec("create table " + table + " (id int generated always as identity primary key, n int)")
		l := defined(t, settings+", to: {connection: dw, table: "+table+"}")
		if l.From.Table == "elsewhere" {
			l.From.Connection = "crm"
		}
		job := s.job(l, monday)
		job.ID.Name = table
		s.expectWarnings(s.run(job))
		s.exec("insert into " + table + " (n) values (1)")
		s.expect("select id from "+table+" where n = 1", "3")
	}
}

func TestNoSecondTableInOtherLetters(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.exec(`create table "Orders" (id int)`, `create table "Sums" (id int, n int)`, `create schema "Sales"`)
	for settings, advice := range map[string]string{
		"to: {connection: dw, table: Orders}":                  `write '"Orders"'`,
		"to: {connection: dw, table: Sales.orders}":            `write '"Sales".orders'`,
		"summary: {by: [id], values: {n: count(*)}, to: sums}": `write '"Sums"'`,
		"to: {connection: dw, table: other, template: orders}": `write '"Orders"'`,
	} {
		s.refuses(defined(t, settings+", columns: {id: int}"), "id\n1\n", advice)
	}
	s.load(defined(t, `to: {connection: dw, table: '"Orders"'}`), "ID\n1\n")
	s.expect(`select id from "Orders"`, "1")
}
